import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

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
  const packages = Object.keys(metafile.inputs).flatMap(
    (path) => path.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [],
  );
  const notices = [...new Set(packages)].sort().map((path) => noticeOf(join(root, path)));
  writeFileSync(join(view, 'LICENSES.txt'), notices.join('\n\n'));
}

function noticeOf(directory) {
  const { name, version, license } = JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));
  const texts = readdirSync(directory)
    .filter((file) => /^licen[cs]e/i.test(file))
    .map((file) => readFileSync(join(directory, file), 'utf8'));
  return [`${name} ${version} (${license})`, ...texts].join('\n\n');
}
