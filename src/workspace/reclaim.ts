import { lstatSync } from 'node:fs';
import { messageOf } from '../base/errors.js';
import { diskUse } from '../storage/disk-use.js';
import { removeTree } from '../storage/removal.js';
import type { FileContext } from './context.js';
import { HashCache } from './hash-cache.js';

export function measure(_context: FileContext, { paths }: { paths: string[] }): number[] {
  return paths.map((path) => diskUse(path));
}

/** Removes a file, or a tree with its cache of hashes. */
export function remove({ paths }: FileContext, { path }: { path: string }): void {
  if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    new HashCache(paths, path).forget();
  }
  removeTree(path);
}

/** One that resists doesn't save the others: returns why, by path. */
export function removeAll(context: FileContext, { paths }: { paths: string[] }): Record<string, string> {
  const failures: Record<string, string> = {};
  for (const path of paths) {
    try {
      remove(context, { path });
    } catch (error) {
      failures[path] = messageOf(error);
    }
  }
  return failures;
}
