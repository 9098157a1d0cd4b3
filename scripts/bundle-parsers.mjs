import { join } from 'node:path';
import { bundleInPlace, requireBanner } from './bundle-in-place.mjs';

/** Builds zod and yaml, some 170 files, into the modules that stand for them. Any command that reads a file loads both. */
export async function bundleParsers(root) {
  const base = join(root, 'dist/base');
  await bundleInPlace(root, [join(base, 'zod.js'), join(base, 'yaml.js')], { banner: requireBanner });
}
