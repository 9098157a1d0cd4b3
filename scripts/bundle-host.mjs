import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { writeLicences } from './licences.mjs';

/** What a host loads before it can run a job. Nothing imports these modules. */
const entries = ['supervisor/main.js', 'daemon/main.js', 'workspace/file-thread.js'];

/**
 * Replaces each entry with a bundle, because finding and linking some 300 modules is half of a daemon's start. What an
 * entry loads with `import()` goes into chunks beside it. Of the packages only zod, with its 95 files, is built in.
 */
export async function bundleHost(root) {
  const { dependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  for (const entry of entries.map((path) => join(root, 'dist', path))) {
    const { metafile } = await build({
      absWorkingDir: root,
      entryPoints: [entry],
      outdir: dirname(entry),
      allowOverwrite: true,
      bundle: true,
      splitting: true,
      external: Object.keys(dependencies).filter((name) => name !== 'zod'),
      platform: 'node',
      format: 'esm',
      target: 'node20',
      metafile: true,
      logLevel: 'warning',
    });
    writeLicences(root, metafile, dirname(entry));
  }
}
