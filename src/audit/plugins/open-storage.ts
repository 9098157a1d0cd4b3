import { dirname } from 'node:path';
import Database from 'better-sqlite3';
import { makeDirectory } from '../../storage/durable.js';
import type { ActionContext } from './api.js';
import { dedicatedTables, migrateTables, type TableMigration } from './dedicated-tables.js';
import { kvStore } from './kv-store.js';

export type StorageSpec = { file: string } & (
  | { mode: 'kv' }
  | { mode: 'dedicated'; migrations: TableMigration[]; tables: string[] }
);

/**
 * Each plugin has a database of its own for each project, which is what keeps it from all other data. It is open
 * for one call only and has no write-ahead log, so between calls it is one file that can be copied or removed.
 */
export function openStorage(spec: StorageSpec): { access: Pick<ActionContext, 'store' | 'db'>; close(): void } {
  if (spec.file !== ':memory:') {
    makeDirectory(dirname(spec.file));
  }
  const database = new Database(spec.file);
  try {
    database.pragma('synchronous = EXTRA');
    database.pragma('fullfsync = ON');
    database.pragma('foreign_keys = ON');
    if (spec.mode === 'dedicated') {
      migrateTables(database, spec.migrations, spec.tables);
    }
    const access = spec.mode === 'kv' ? { store: kvStore(database) } : { db: dedicatedTables(database) };
    return { access, close: () => database.close() };
  } catch (error) {
    database.close();
    throw error;
  }
}

/** Opens the storage when a plugin first reaches for it, so that a scan which makes no use of it writes nothing. */
export function storageOnDemand(spec: StorageSpec) {
  let opened: ReturnType<typeof openStorage> | undefined;
  const open = () => {
    opened ??= openStorage(spec);
    return opened.access;
  };
  const name = spec.mode === 'kv' ? 'store' : 'db';
  return {
    open,
    addTo: (context: object) => Object.defineProperty(context, name, { enumerable: true, get: () => open()[name] }),
    close: () => opened?.close(),
  };
}
