import { createHash } from 'node:crypto';
import { closeSync, openSync, readSync } from 'node:fs';
import { sha256 } from '../base/digest.js';
import type { BuildFiles } from './build-files.js';

/** SHA-256 in hex, by path. */
export type Checksums = Map<string, string>;

/** One small buffer for every file, because the supervisor lives on with whatever its start has allocated. */
const buffer = Buffer.allocUnsafe(256 * 1024);

export function hashFile(path: string): string {
  const hash = createHash('sha256');
  const descriptor = openSync(path, 'r');
  try {
    for (let count = readSync(descriptor, buffer); count > 0; count = readSync(descriptor, buffer)) {
      hash.update(buffer.subarray(0, count));
    }
  } finally {
    closeSync(descriptor);
  }
  return hash.digest('hex');
}

export function checksumsOf(files: BuildFiles): Checksums {
  return new Map(Array.from(files, ([path, source]) => [path, hashFile(source)]));
}

/** As `sha256sum` and `shasum` read them. */
export function formatChecksums(checksums: Checksums): string {
  const paths = [...checksums.keys()].sort();
  return paths.map((path) => `${checksums.get(path)}  ${path}\n`).join('');
}

export function parseChecksums(text: string): Checksums {
  return new Map(Array.from(text.matchAll(/^(\w{64}) {2}(.+)$/gm), ([, sum = '', path = '']) => [path, sum]));
}

export function buildDigest(checksums: Checksums): string {
  return `sha256:${sha256(formatChecksums(checksums))}`;
}

export function runtimeDigest(path: string): string {
  return `sha256:${hashFile(path)}`;
}
