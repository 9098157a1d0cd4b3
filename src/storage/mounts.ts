import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { SalError } from '../base/errors.js';
import { isMac, macTool } from '../base/platform.js';
import { shellQuote } from '../base/shell-words.js';
import { firstFew } from '../base/shortened.js';
import { realPath } from '../base/state-paths.js';

/*
 * Mounts are found in the system's table, because a bind mount of the same filesystem has its neighbours' device
 * number. A mount point may be any bytes, so the table is read as Latin-1, with one character for each byte.
 */

const mountsNamed = 3;

/** The mount points in the text of /proc/self/mountinfo, which spells spaces and the like in octal. */
export function parseMountInfo(table: string): string[] {
  const character = (_escape: string, octal: string) => String.fromCharCode(Number.parseInt(octal, 8));
  return table.split('\n').flatMap((line) => line.split(' ')[4]?.replace(/\\([0-7]{3})/g, character) ?? []);
}

/** The mount points in the output of macOS's `mount`, which may spell a path from the data volume. */
export function parseMountOutput(table: string): string[] {
  const lines = table.matchAll(/^.*? on (?:\/System\/Volumes\/Data(?=\/))?(\/.*) \([^(]*\)$/gm);
  return Array.from(lines, ([, point = '']) => point);
}

function mountPoints(): string[] {
  if (!isMac) {
    return parseMountInfo(readFileSync('/proc/self/mountinfo', 'latin1'));
  }
  return parseMountOutput(spawnSync(macTool('mount'), { encoding: 'latin1', env: {} }).stdout ?? '');
}

/** The mount points at or under `top`, each spelt as `top` and the rest of its path. A link at `top` has none. */
export function mountsIn(top: string): Buffer[] {
  const absolute = resolve(top);
  const real = Buffer.from(join(realPath(dirname(absolute)), basename(absolute))).toString('latin1');
  const inside = new Set(mountPoints().filter((point) => `${point}/`.startsWith(`${real}/`)));
  return Array.from(inside, (point) =>
    Buffer.concat([Buffer.from(top), Buffer.from(point.slice(real.length), 'latin1')]),
  );
}

/** The error for a tree that can't be read or removed whole, because part of it is somebody else's. */
export function holdsMounts(top: string, mounts: Buffer[]): SalError {
  const named = mounts.slice(0, mountsNamed).map(String);
  return new SalError(
    'conflict',
    `${top} is left as it is until what is mounted in it is unmounted: ${firstFew(mounts.map(String), mountsNamed)}.`,
    `Run \`umount ${named.reverse().map(shellQuote).join(' ')}\`.`,
  );
}

export function requireNoMounts(top: string): void {
  const mounts = mountsIn(top);
  if (mounts.length > 0) {
    throw holdsMounts(top, mounts);
  }
}

/** The paths in `directory` that are or hold a mount, each with the error that says so. */
export function treesWithMounts(directory: string): Map<string, SalError> {
  // The directory itself may be a link to another disk, or the mount point of one.
  const real = realPath(directory);
  const names = mountsIn(real).flatMap((mount) => String(mount).slice(real.length).split('/')[1] ?? []);
  const trees = names.map((name) => join(directory, name));
  return new Map(trees.map((tree) => [tree, holdsMounts(tree, mountsIn(tree))]));
}
