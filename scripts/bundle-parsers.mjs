import { join } from 'node:path';
import { build } from 'esbuild';
import { writeLicences } from './licences.mjs';

/** Builds zod and yaml, some 170 files, into the modules that stand for them. Any command that reads a file loads both. */
export async function bundleParsers(root) {
  const base = join(root, 'dist/base');
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: [join(base, 'zod.js'), join(base, 'yaml.js')],
    outdir: base,
    allowOverwrite: true,
    bundle: true,
    platform: 'node',
    format: 'esm',
    target: 'node20',
    banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
    metafile: true,
    logLevel: 'warning',
  });
  writeLicences(root, metafile, base);
}
