import { sha256 } from '../base/digest.js';
import { hashFile } from '../storage/hash-file.js';
import type { BuildFiles } from './build-files.js';

/** SHA-256 in hex, by path. */
export type Checksums = Map<string, string>;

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
