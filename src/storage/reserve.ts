import { randomBytes } from 'node:crypto';
import { existsSync, statfsSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { newId } from '../base/ids.js';
import type { StatePaths } from '../base/state-paths.js';
import { makeDirectory, syncPath } from './durable.js';
import { listDirectory } from './list-directory.js';
import { removeFile, removeIfEmpty } from './removal.js';

/*
 * The reserve is space that is taken while all is well, and given back when an operator needs to write to the
 * ledger of a full disk. It is several files, because a disk can run out of inodes too.
 */

const mostBytes = 8 * 1024 * 1024;
const spareInodes = 8;
const probeBytes = 64 * 1024;

function reserveDirectory({ state }: StatePaths): string {
  return join(state, 'reserve');
}

/** Sets the reserve aside, and shows that there is room beyond it. */
export function proveStorage(paths: StatePaths): void {
  const directory = reserveDirectory(paths);
  makeDirectory(directory);
  if (!hasReserve(paths)) {
    for (let count = 1; count <= spareInodes; count++) {
      writeFileSync(join(directory, `inode-${count}`), '');
    }
    writeNoise(join(directory, 'space'), reserveBytes(paths));
  }
  probeWrite(directory);
}

/** Writes and syncs real bytes, because a full disk still lets an empty file be made. */
export function probeWrite(directory: string): void {
  const probe = join(directory, newId('probe'));
  try {
    writeNoise(probe, probeBytes);
  } finally {
    removeFile(probe);
  }
}

export function hasReserve(paths: StatePaths): boolean {
  const size = statSync(join(reserveDirectory(paths), 'space'), { throwIfNoEntry: false })?.size ?? 0;
  // Not all of it, because some filesystems report a size that shifts with what is stored.
  return size >= reserveBytes(paths) / 2;
}

/** Returns whether there was anything to give back. */
export function releaseReserve(paths: StatePaths): boolean {
  try {
    const directory = reserveDirectory(paths);
    const existed = existsSync(directory);
    for (const name of listDirectory(directory).filter((each) => /^(space|inode-\d+|probe_\w+)$/.test(each))) {
      removeFile(join(directory, name));
    }
    removeIfEmpty(directory);
    return existed;
  } catch {
    return false;
  }
}

export function reserveBytes({ state }: StatePaths): number {
  const { blocks, bsize } = statfsSync(state);
  return Math.min(mostBytes, Math.floor((blocks * bsize) / 16));
}

/** Random, so that a filesystem that compresses can't store it in less. */
function writeNoise(path: string, bytes: number): void {
  writeFileSync(path, randomBytes(bytes), { mode: 0o600 });
  syncPath(path);
}
