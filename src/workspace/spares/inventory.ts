import { statSync } from 'node:fs';
import { Recent } from '../../base/recent.js';
import { cachePath, readCache, writeCache } from '../cache-files.js';
import type { FileContext } from '../context.js';
import type { Entry } from '../entries.js';
import { stampOf } from '../scan.js';
import { entryOf, type Row, rowOf } from '../store/pages.js';

/**
 * What sal wrote into a root and synced, before anything ran there. An entry whose stamp is still the one noted here is
 * untouched, because every change to a file, its mode, owner, links or attributes moves its ctime, which no step can
 * set. A directory that is untouched has the names that it had.
 */
export interface Inventory {
  source: string;
  /** In path order. */
  entries: Entry[];
  /** By path. */
  stamps: Map<string, string>;
}

interface Saved {
  life: string;
  source: string;
  rows: Row[];
  stamps: string[];
}

const parsed = new Recent<Inventory>(2);

/** After a power cut a file may hold new bytes under its old stamp, so only the process that wrote one believes it. */
export function inventoryOf({ paths, life }: FileContext, top: string): Inventory | undefined {
  const path = cachePath(paths, top, 'inventory');
  const key = keyOf(path, life);
  const known = key === undefined ? undefined : parsed.get(key);
  if (key === undefined || known) {
    return known;
  }
  const saved = readCache<Saved>(path);
  if (saved?.life !== life) {
    return undefined;
  }
  const entries = saved.rows.map(entryOf);
  const stamps = new Map(entries.map((entry, index) => [entry.path, saved.stamps[index] as string]));
  return parsed.set(key, { source: saved.source, entries, stamps });
}

export function saveInventory({ paths, life }: FileContext, top: string, inventory: Inventory): void {
  const { source, entries } = inventory;
  const path = cachePath(paths, top, 'inventory');
  const stamps = entries.map((entry) => inventory.stamps.get(entry.path) as string);
  writeCache<Saved>(path, { life, source, rows: entries.map(rowOf), stamps });
  parsed.set(keyOf(path, life) ?? '', inventory);
}

function keyOf(path: string, life: string): string | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats && `${life} ${path} ${stampOf(stats)}`;
}
