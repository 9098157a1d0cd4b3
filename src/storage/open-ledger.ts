import Database from 'better-sqlite3';
import { migrate } from './migrations.js';

/** Opens the ledger for writing, at the latest schema. The caller holds the daemon's lock. */
export function openLedger(path: string): Database.Database {
  const database = new Database(path);
  try {
    database.pragma('journal_mode = WAL');
    database.pragma('synchronous = FULL');
    database.pragma('fullfsync = ON');
    database.pragma('foreign_keys = ON');
    database.pragma('temp_store = MEMORY');
    migrate(database);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}
