import { join } from 'node:path';
import { bundleInPlace, requireBanner } from './bundle-in-place.mjs';

/**
 * Builds Ink and React into the one module that uses them. Installed as packages they are some 5,000 files, which
 * every pinned release would copy and hash, and which are enough to break npm's global install from git.
 */
export async function bundleUi(root) {
  const view = join(root, 'dist/tui/view');
  const keepApart = {
    name: 'keep-apart',
    setup(bundler) {
      // The rest of sal is shared with other modules, and Ink's devtools need a package that is not installed.
      bundler.onResolve({ filter: /^\.\.\/|^\.\/devtools\.js$/ }, ({ path, resolveDir }) =>
        resolveDir === view || path === './devtools.js' ? { path, external: true } : undefined,
      );
    },
  };
  await bundleInPlace(root, [join(view, 'app.js')], {
    // React's other build keeps a record of every render.
    define: { 'process.env.NODE_ENV': '"production"' },
    banner: requireBanner,
    plugins: [keepApart],
  });
}
