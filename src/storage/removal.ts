import * as fs from 'node:fs';
import { tolerating } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { isMac, longestPath } from '../base/platform.js';
import { holdsMounts, requireNoMounts } from './mounts.js';

/** Any name can be added to a path of this length without passing PATH_MAX, which is 1,024 on macOS. */
export const longestSafePath = longestPath - 257;

export function childOf(directory: Buffer, name: Buffer): Buffer {
  return Buffer.concat([directory, Buffer.from('/'), name]);
}

/** Removes a file or a link, if it is there. `rmSync` can't: Node 23 to 24.13.0 throws on a link to a directory. */
export function removeFile(path: fs.PathLike): void {
  tolerating(['ENOENT'], () => fs.unlinkSync(path));
}

/** Removes a directory, unless it is gone, holds something, or is a link or a mount point. */
export function removeIfEmpty(directory: fs.PathLike): void {
  tolerating(['ENOENT', 'ENOTEMPTY', 'ENOTDIR', 'EBUSY'], () => fs.rmdirSync(directory));
}

/**
 * Removes a file, or a tree of any depth, read-only directories included. It follows no link, and refuses a tree
 * with a mount in it before anything is touched.
 */
export function removeTree(path: string): void {
  // With a slash at its end, the name of a link would mean the directory that it points to.
  const top = path.replace(/(?<=.)\/+$/, '');
  const stats = fs.lstatSync(top, { throwIfNoEntry: false });
  if (stats?.isDirectory()) {
    requireNoMounts(top);
    removeDirectory(top, stats.dev);
  } else if (stats) {
    removeFile(top);
  }
}

function removeDirectory(top: string, device: number): void {
  const waiting: Buffer[] = [Buffer.from(top)];
  const emptied: Buffer[] = [];
  for (let directory = waiting.pop(); directory; directory = waiting.pop()) {
    const { mode, dev } = fs.lstatSync(directory);
    // On Linux the table of mounts is exact, and a btrfs subvolume has a device number of its own.
    if (dev !== device && isMac) {
      throw holdsMounts(top, [directory]);
    }
    if ((mode & 0o700) !== 0o700) {
      fs.chmodSync(directory, 0o700);
    }
    const reachable = directory.length > longestSafePath ? moveUp(directory, top) : directory;
    for (const entry of fs.readdirSync(reachable, { encoding: 'buffer', withFileTypes: true })) {
      if (entry.isDirectory()) {
        waiting.push(childOf(reachable, entry.name));
      } else {
        removeFile(childOf(reachable, entry.name));
      }
    }
    emptied.push(reachable);
  }
  for (const directory of emptied.reverse()) {
    fs.rmdirSync(directory);
  }
}

/** Node has no `unlinkat`, so a directory whose entries might be past PATH_MAX gets a short path instead. */
function moveUp(directory: Buffer, top: string): Buffer {
  const moved = Buffer.from(`${top}/${newId('deep')}`);
  fs.renameSync(directory, moved);
  return moved;
}
