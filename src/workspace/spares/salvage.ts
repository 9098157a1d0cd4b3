import { chmodSync, lstatSync, mkdirSync, renameSync } from 'node:fs';
import { basename } from 'node:path';
import { newId } from '../../base/ids.js';
import { requireNoMounts } from '../../storage/mounts.js';
import type { Entry } from '../entries.js';
import { onDisk, parentOf } from '../file-names.js';
import { stampOf } from '../scan.js';
import type { TreeWriter } from '../tree-writer.js';
import type { Inventory } from './inventory.js';

/**
 * Moves what is untouched and wanted from a used tree into an empty one, and leaves all else behind to be removed.
 *
 * Nothing that was touched is repaired, because Node can't see attributes, ACLs or flags. A touched file stays behind.
 * A touched directory is made anew, and its untouched entries are moved over; an untouched one moves with all it holds.
 */
export function salvage(used: string, inventory: Inventory, tree: TreeWriter, isWanted: (entry: Entry) => boolean) {
  requireNoMounts(used);
  chmodSync(used, 0o700);
  const rejects = `${used}/${newId('rejects')}`;
  mkdirSync(rejects, 0o700);
  /** For each directory that was made anew, where its old entries are. */
  const remade = new Map([['', used]]);
  for (const [index, entry] of inventory.entries.entries()) {
    const { path } = entry;
    const parent = parentOf(path);
    if (parent !== '' && !tree.present.has(parent)) {
      continue;
    }
    const place = `${tree.top}/${path}`;
    const oldParent = remade.get(parent);
    let location = oldParent === undefined ? place : `${oldParent}/${basename(path)}`;
    const stats = lstatSync(onDisk(location), { throwIfNoEntry: false });
    if (!stats) {
      tree.touch(parent);
      continue;
    }
    const stamp = inventory.stamps[index];
    if (stampOf(stats) === stamp && isWanted(entry) && mayBeWrittenIn(entry)) {
      if (location !== place) {
        renameSync(onDisk(location), onDisk(place));
      }
      tree.keep(entry, location === place ? stamp : undefined);
      continue;
    }
    if (stats.isDirectory()) {
      chmodSync(onDisk(location), 0o700);
    }
    if (location === place) {
      location = `${rejects}/${index}`;
      renameSync(onDisk(place), location);
      tree.touch(parent);
    }
    if (stats.isDirectory() && entry.type === 'directory' && isWanted(entry)) {
      tree.makeDirectory(entry);
      remade.set(path, location);
    }
  }
}

/** A read-only directory can't be moved or changed, so it is made anew like a touched one. */
function mayBeWrittenIn({ type, mode }: Entry): boolean {
  return type !== 'directory' || (mode & 0o700) === 0o700;
}
