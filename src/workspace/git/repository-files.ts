import { existsSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { bytesOf } from '../file-names.js';
import { type ScannedEntry, scanEntry, scanTree, Unsteady } from '../scan.js';
import { type Repository, readPointer } from './repository.js';

/* The paths of the entries here begin inside a git directory. */

/** What tells of processes at work in the original, and of its other worktrees. */
export const passingState =
  /^((?!hooks\/).*\.lock|gc\.(pid|log)|fsmonitor--daemon[^/]*|worktrees|lfs\/tmp|objects\/(\w+\/)?(tmp_|\.tmp-)[^/]*)(\/|$)/;

/** In the directory that worktrees share, these belong to the main worktree alone. */
export const ofMainWorktree =
  /^([A-Z_]+|index|sharedindex\.\w+|logs\/HEAD|rebase-\w+|sequencer|info\/sparse-checkout|(logs\/)?refs\/(bisect|worktree|rewritten))$/;

/** Lists a git directory. The links by which some tools share parts of one between checkouts are followed. */
export function scanGitDirectory(directory: string, leftOut: RegExp[], under = ''): ScannedEntry[] {
  const visit = ({ path }: ScannedEntry) => ![passingState, ...leftOut].some((pattern) => pattern.test(path));
  return scanTree(directory, { visit }, under).flatMap((entry) => {
    const shared = isSharedPart(entry) && scanEntry(entry.path, realpathSync(entry.location));
    if (!shared) {
      return entry;
    }
    return shared.type === 'directory' ? [shared, ...scanTree(shared.location, { visit }, shared.path)] : shared;
  });
}

export function isSharedPart({ type, path, location }: ScannedEntry): boolean {
  const parts = /^(config|objects|refs|packed-refs|reftable|logs(\/refs)?|info|shallow|rr-cache|lfs)$/;
  return type === 'symlink' && parts.test(path) && existsSync(location);
}

/** The objects that a repository borrows from others through `objects/info/alternates`. */
export function borrowedObjects(commonDirectory: string): ScannedEntry[] {
  const stores = new Set([realpathSync(join(commonDirectory, 'objects'))]);
  for (const store of stores) {
    const lines = readPointer(join(store, 'info/alternates')).split('\n');
    for (const line of lines.filter((line) => /^[^#]/.test(line) && existsSync(resolve(store, line)))) {
      stores.add(realpathSync(resolve(store, line)));
    }
  }
  const indexes = /^objects\/(info|pack\/multi-pack-index.*|pack\/.*\.bitmap)$/;
  return [...stores].slice(1).flatMap((store) => scanGitDirectory(store, [indexes], 'objects'));
}

/** A repository's refs as plain files, however it keeps them itself. The same refs always give the same bytes. */
export async function refFiles({ git }: Repository, leftOut?: RegExp): Promise<Record<string, string>> {
  const listing = await git.fields(['for-each-ref', '--format=%(objectname) %(refname) %(symref)%00']);
  const files: Record<string, string> = {};
  let packed = '';
  for (const [object, name = '', target] of listing.map((line) => line.replace('\n', '').split(' '))) {
    if (leftOut?.test(name)) {
      continue;
    }
    if (target) {
      files[name] = `ref: ${target}\n`;
    } else {
      packed += `${object} ${name}\n`;
    }
  }
  return { ...files, 'packed-refs': packed };
}

/** An entry that exists only in the copy: a file with this content, or else a directory. */
export function madeEntry({ gitDirectory }: Repository, path: string, text?: string | Buffer): ScannedEntry {
  const like = scanEntry(path, gitDirectory);
  if (!like) {
    throw new Unsteady(gitDirectory);
  }
  const content = typeof text === 'string' ? bytesOf(text) : text;
  return content ? { ...like, type: 'file', mode: 0o644, size: content.length, content } : like;
}
