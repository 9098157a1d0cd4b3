import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { build } from 'esbuild';
import { bundleHost } from './bundle-host.mjs';
import { bundleParsers } from './bundle-parsers.mjs';
import { bundleUi } from './bundle-ui.mjs';

const root = join(import.meta.dirname, '..');
const launcher = join(root, 'dist/cli/sal.cjs');

rmSync(join(root, 'dist'), { recursive: true, force: true });
const compiled = spawnSync(join(root, 'node_modules/.bin/tsc'), ['-p', root], { stdio: 'inherit' });
if (compiled.status !== 0) {
  process.exit(1);
}

// The built-in plugin is a folder like any other, with a manifest, schemas and a template beside its modules.
cpSync(join(root, 'src/audit/plugins/builtin'), join(root, 'dist/audit/plugins/builtin'), {
  recursive: true,
  filter: (path) => !path.endsWith('.ts'),
});

/** Whatever a command loads with `import()` stays out of the launcher, so that other commands don't pay for it. */
const keepLazyImportsApart = {
  name: 'keep-lazy-imports-apart',
  setup(bundler) {
    bundler.onResolve({ filter: /./ }, ({ kind, path, resolveDir }) => {
      if (kind !== 'dynamic-import') {
        return undefined;
      }
      const fromLauncher = `./${relative(join(launcher, '..'), join(resolveDir, path))}`;
      return { path: path.startsWith('.') ? fromLauncher : path, external: true };
    });
  },
};

// The command starts as one CommonJS file because Node's ES module loader costs a third of a whole `sal status`.
await build({
  entryPoints: [join(root, 'dist/cli/main.js')],
  outfile: launcher,
  bundle: true,
  platform: 'node',
  format: 'cjs',
  target: 'node20',
  define: { 'import.meta.dirname': '__dirname' },
  banner: { js: '#!/usr/bin/env node' },
  plugins: [keepLazyImportsApart],
  logLevel: 'warning',
});
chmodSync(launcher, 0o755);

await bundleHost(root);
await bundleUi(root);
// Last, so that the bundles above take only the parts of zod that they use.
await bundleParsers(root);
