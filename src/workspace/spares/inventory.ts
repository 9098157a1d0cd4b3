import { cachePath, openCache, rememberCache, writeCache } from '../cache-files.js';
import type { FileContext } from '../context.js';
import type { Entry } from '../entries.js';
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
  /** One for each entry. */
  stamps: string[];
  /** Of the process that wrote it. */
  life: string;
}

type Saved = Omit<Inventory, 'entries'> & { rows: Row[] };

/** After a power cut a file may hold new bytes under its old stamp, so only the process that wrote one believes it. */
export function inventoryOf({ paths, life }: FileContext, top: string): Inventory | undefined {
  const open = ({ rows, ...rest }: Saved): Inventory => ({ ...rest, entries: rows.map(entryOf) });
  const inventory = openCache(cachePath(paths, top, 'inventory'), open);
  return inventory?.life === life ? inventory : undefined;
}

export function saveInventory({ paths, life }: FileContext, top: string, taken: Omit<Inventory, 'life'>): void {
  const { entries, ...rest } = taken;
  const path = cachePath(paths, top, 'inventory');
  writeCache<Saved>(path, { ...rest, life, rows: entries.map(rowOf) });
  rememberCache(path, { ...taken, life });
}
