import { lstatSync } from 'node:fs';
import { SalError } from '../base/errors.js';
import { syncAll } from '../storage/durable.js';
import { isWorthNoting } from './cache-files.js';
import type { FileContext } from './context.js';
import { onDisk } from './file-names.js';
import { HashCache } from './hash-cache.js';
import { readSteadily, timestampSlackMs } from './read-steadily.js';
import { boundedListing, requireHashable } from './root-budget.js';
import { type ScannedEntry, scanOwnTree } from './scan.js';
import { type Inventory, inventoryOf } from './spares/inventory.js';

export interface RootScan {
  /** What was written from this time on is synced. Without it, nothing is. */
  changedSince?: number;
  /** Paths that are always hashed afresh. */
  isSensitive?(path: string): boolean;
  /** May refuse the root by its listing. */
  beforeHashing?(entries: ScannedEntry[]): void;
}

/** Lists and hashes a root. It reads and syncs only what has changed. */
export function scanRoot(
  context: FileContext,
  root: string,
  { changedSince, isSensitive, beforeHashing }: RootScan,
): ScannedEntry[] {
  if (!lstatSync(root, { throwIfNoEntry: false })?.isDirectory()) {
    throw new SalError('not_found', `The root ${root} is gone.`);
  }
  const cache = new HashCache(context.paths, root);
  const entries = scanOwnTree(root, boundedListing(context.limits));
  beforeHashing?.(entries);
  const files = entries.filter(isFile);
  requireHashable(files, context.limits);
  const touched = hashUntouched(entries, inventoryOf(context, root));
  const written = touched.filter(isFile);
  cache.fill(written);
  const unknown = new Set(files.filter((file) => file.sha256 === undefined));
  for (const file of files) {
    if (unknown.has(file) || isSensitive?.(file.path)) {
      readSteadily(file);
    }
  }
  if (changedSince !== undefined) {
    // The clock may have been set back meanwhile, so a file with a new stamp is synced whatever its times say,
    // and so are the directories where there are few.
    const areFew = !isWorthNoting(written);
    const isRecent = ({ ctimeMs }: ScannedEntry) => ctimeMs >= changedSince - timestampSlackMs(ctimeMs);
    const changed = touched.filter((entry) => areFew || unknown.has(entry) || isRecent(entry));
    const paths = changed.filter(({ type }) => type !== 'symlink').map(({ location }) => onDisk(location));
    syncAll(root, [...paths, root]);
  }
  cache.save(written);
  return entries;
}

function isFile({ type }: ScannedEntry): boolean {
  return type === 'file';
}

/** Sets the hashes of the files that are as sal wrote them, and returns the entries that are not. */
function hashUntouched(entries: ScannedEntry[], inventory?: Inventory): ScannedEntry[] {
  const { entries: written = [], stamps = [] } = inventory ?? {};
  const touched: ScannedEntry[] = [];
  // Both lists are in path order.
  let index = 0;
  for (const entry of entries) {
    while ((written[index]?.path ?? entry.path) < entry.path) {
      index++;
    }
    if (stamps[index] === entry.stamp && written[index]?.path === entry.path) {
      entry.sha256 = written[index]?.sha256;
    } else {
      touched.push(entry);
    }
  }
  return touched;
}
