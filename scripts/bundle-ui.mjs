import { join } from 'node:path';
import { build } from 'esbuild';
import { writeLicences } from './licences.mjs';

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
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: [join(view, 'app.js')],
    outfile: join(view, 'app.js'),
    allowOverwrite: true,
    bundle: true,
    platform: 'node',
    format: 'esm',
    target: 'node20',
    // React's other build keeps a record of every render.
    define: { 'process.env.NODE_ENV': '"production"' },
    banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
    plugins: [keepApart],
    metafile: true,
    logLevel: 'warning',
  });
  writeLicences(root, metafile, view);
}
