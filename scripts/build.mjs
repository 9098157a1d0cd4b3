import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { bundles } from './bundles.mjs';
import { writeLicences } from './licences.mjs';

const root = join(import.meta.dirname, '..');

rmSync(join(root, 'dist'), { recursive: true, force: true });
// The web page is only checked, as a project of its own, so that no other code sees the browser's types.
for (const project of [root, join(root, 'src/web/page')]) {
  if (spawnSync(join(root, 'node_modules/.bin/tsc'), ['-p', project], { stdio: 'inherit' }).status !== 0) {
    process.exit(1);
  }
}

// The built-in plugin is a folder like any other, with a manifest, schemas and a template beside its modules.
cpSync(join(root, 'src/audit/plugins/builtin'), join(root, 'dist/audit/plugins/builtin'), {
  recursive: true,
  filter: (path) => !path.endsWith('.ts'),
});

const shared = { absWorkingDir: root, bundle: true, platform: 'node', format: 'esm', target: 'node20' };
const inMemory = { write: false, allowOverwrite: true, metafile: true, logLevel: 'warning' };

// A bundle takes the place of its entry, so none is written until all are made.
const made = await Promise.all(bundles.map((options) => build({ ...shared, ...inMemory, ...options })));
for (const [index, { outputFiles, metafile }] of made.entries()) {
  for (const { path, contents } of outputFiles) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, contents);
  }
  writeLicences(root, metafile, join(root, bundles[index].outdir));
}
chmodSync(join(root, 'dist/cli/sal.cjs'), 0o755);
