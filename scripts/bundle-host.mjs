import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { bundleInPlace } from './bundle-in-place.mjs';

/** What a host loads before it can run a job. Nothing imports these modules. */
const entries = ['supervisor/main.js', 'daemon/main.js', 'workspace/file-thread.js'];

/**
 * Replaces each entry with a bundle, because finding and linking some 300 modules is half of a daemon's start. What an
 * entry loads with `import()` goes into chunks beside it. Of the packages only zod, with its 95 files, is built in.
 */
export async function bundleHost(root) {
  const { dependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const external = Object.keys(dependencies).filter((name) => name !== 'zod');
  for (const entry of entries) {
    await bundleInPlace(root, [join(root, 'dist', entry)], { splitting: true, external });
  }
}
