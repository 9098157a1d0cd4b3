import Database from 'better-sqlite3';
import { SalError } from '../base/errors.js';
import { latestSchema, migrate, newerSchema, schemaOf } from './migrations.js';
import { storedSchema } from './stored-schema.js';

export interface ConnectOptions {
  /** Shuts out other readers, and so does without the index file for which a full disk has no room. */
  exclusive?: boolean;
}

/**
 * Opens a ledger of this build's schema for writing, or begins one. One of another schema is left untouched, because
 * a migration needs a backup first. The caller holds the daemon's lock.
 */
export function openLedger(path: string, options?: ConnectOptions): Database.Database {
  requireOwnSchema(storedSchema(path));
  const database = connectLedger(path, options);
  try {
    if (schemaOf(database) === 0) {
      migrate(database);
    }
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

/** A connection whose commits are durable, whatever the schema. */
export function connectLedger(path: string, { exclusive }: ConnectOptions = {}): Database.Database {
  const database = new Database(path);
  try {
    database.pragma(`locking_mode = ${exclusive ? 'EXCLUSIVE' : 'NORMAL'}`);
    database.pragma('journal_mode = WAL');
    database.pragma('synchronous = FULL');
    database.pragma('fullfsync = ON');
    database.pragma('foreign_keys = ON');
    database.pragma('temp_store = MEMORY');
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

function requireOwnSchema(schema: number | null): void {
  if (schema && schema > latestSchema()) {
    throw newerSchema(schema);
  }
  if (schema && schema < latestSchema()) {
    const message = `The ledger has schema ${schema}, and this build of sal needs ${latestSchema()}.`;
    throw new SalError('conflict', message, 'Run `sal db migrate`, or use the older build.');
  }
}
