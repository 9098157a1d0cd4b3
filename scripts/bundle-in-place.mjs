import { dirname } from 'node:path';
import { build } from 'esbuild';
import { writeLicences } from './licences.mjs';

/** For a bundle that has CommonJS packages built in. */
export const requireBanner = {
  js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);",
};

/** Replaces built modules of one directory with their bundles. `options` go to esbuild. */
export async function bundleInPlace(root, entryPoints, options) {
  const outdir = dirname(entryPoints[0]);
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints,
    outdir,
    allowOverwrite: true,
    bundle: true,
    platform: 'node',
    format: 'esm',
    target: 'node20',
    metafile: true,
    logLevel: 'warning',
    ...options,
  });
  writeLicences(root, metafile, outdir);
}
