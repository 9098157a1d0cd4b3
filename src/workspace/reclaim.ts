import { lstatSync } from 'node:fs';
import { messageOf } from '../base/errors.js';
import { diskUse } from '../storage/disk-use.js';
import { removeTree } from '../storage/removal.js';
import { forgetTree } from './cache-files.js';
import type { FileContext } from './context.js';

export function measure(_context: FileContext, { paths, without }: { paths: string[]; without?: string }): number[] {
  return paths.map((path) => diskUse(path, { without }));
}

/** Removes a file, or a tree with the notes about it. */
export function remove({ paths }: Pick<FileContext, 'paths'>, { path }: { path: string }): void {
  if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    forgetTree(paths, path);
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
