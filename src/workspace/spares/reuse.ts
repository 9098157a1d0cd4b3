import { lstatSync, mkdirSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { crashPoint } from '../../base/crash-points.js';
import { newId } from '../../base/ids.js';
import { isMac } from '../../base/platform.js';
import type { FileContext } from '../context.js';
import { type Entry, indexByPath } from '../entries.js';
import { remove, removeAll } from '../reclaim.js';
import { TreeWriter } from '../tree-writer.js';
import { isInUse } from './in-use.js';
import { type Inventory, inventoryOf } from './inventory.js';
import { salvage } from './salvage.js';
import { dropSpares, isSpaceShort, shelve, takeSpare } from './shelf.js';

/** By `statfs`: ext4, XFS, btrfs, ZFS, F2FS and overlayfs. On tmpfs, a write through `mmap` may move no ctime. */
const exactFilesystems = [0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0x794c7630];

/** A new tree in scratch, with as many of `entries` in place as a spare of the source could give. */
export function beginTree(context: FileContext, source: string, entries: Entry[]): TreeWriter {
  const spare = takeSpare(context, source);
  if (spare === undefined) {
    return emptyTree(context);
  }
  crashPoint('spare-taken');
  const wanted = indexByPath(entries);
  const isWanted = ({ path, type, sha256, target }: Entry) => {
    const entry = wanted.get(path);
    return entry?.type === type && entry.sha256 === sha256 && entry.target === target;
  };
  const inventory = inventoryIn(context, spare);
  const salvaged = inventory && salvageInto(context, spare, inventory, isWanted);
  removeAll(context, { paths: [spare] });
  return salvaged ?? emptyTree(context);
}

/** Removes roots that have served, keeping what is untouched in them as spares. Returns why any resisted, by path. */
export function retireRoots(context: FileContext, { roots }: { roots: string[] }): Record<string, string> {
  const isShort = isSpaceShort(context.paths);
  if (isShort) {
    dropSpares(context.paths);
  }
  const isExact = isMac || exactFilesystems.includes(statfsSync(context.paths.state).type >>> 0);
  if (!isShort && isExact && context.limits.spares > 0) {
    for (const root of roots) {
      keepSpare(context, root);
    }
  }
  return removeAll(context, { paths: roots });
}

function keepSpare(context: FileContext, root: string): void {
  const inventory = inventoryIn(context, root);
  const tree = inventory && !isInUse(root) && salvageInto(context, root, inventory, () => true);
  if (tree) {
    orGiveUp(context, tree, () => {
      const kept = inventory.entries.filter(({ path }) => tree.present.has(path));
      tree.finish(inventory.source, kept);
      crashPoint('spare-unshelved');
      shelve(context, inventory.source, tree.top);
    });
  }
}

function inventoryIn(context: FileContext, used: string): Inventory | undefined {
  return lstatSync(used, { throwIfNoEntry: false })?.isDirectory() ? inventoryOf(context, used) : undefined;
}

function salvageInto(context: FileContext, used: string, inventory: Inventory, isWanted: (entry: Entry) => boolean) {
  const tree = emptyTree(context);
  return orGiveUp(context, tree, () => salvage(used, inventory, tree, isWanted)) ? tree : undefined;
}

/** A spare only saves time. One that holds a mount or an immutable file, or meets a full disk, is given up. */
function orGiveUp(context: FileContext, tree: TreeWriter, work: () => void): boolean {
  try {
    work();
    return true;
  } catch {
    remove(context, { path: tree.top });
    return false;
  }
}

function emptyTree(context: FileContext): TreeWriter {
  const top = context.temporary(join(context.paths.scratch, newId('root')));
  mkdirSync(top, { mode: 0o700 });
  return new TreeWriter(context, top);
}
