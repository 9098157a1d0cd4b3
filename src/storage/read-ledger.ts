import { existsSync, statSync } from 'node:fs';
import Database from 'better-sqlite3';
import { codeOf, SalError } from '../base/errors.js';
import type { StatePaths } from '../base/state-paths.js';
import { isStorageFailure } from './durable.js';
import { tryLock } from './lock.js';
import { storedSchema } from './stored-schema.js';

export const ledgerRemedy =
  'Put the ledger back, or restore a backup: `sal backup list`, then `sal backup restore PATH --yes`. ' +
  'To begin again with nothing, use `sal db reset --hard`.';

export function isCorruption(error: unknown): boolean {
  return /^SQLITE_(CORRUPT|NOTADB)/.test(codeOf(error));
}

export function unusableLedger({ ledger }: StatePaths, fault: string): SalError {
  return new SalError('not_ready', `The ledger ${ledger} ${fault}. It has not been replaced.`, ledgerRemedy);
}

/**
 * Whether there is a ledger, or else a state directory that has never had one. A new ledger in place of a lost one
 * would have forgotten every spent key, so that is refused. Call it before this process opens the ledger.
 */
export function hasLedger(paths: StatePaths): boolean {
  const schema = storedSchema(paths.ledger);
  if (schema === null) {
    throw unusableLedger(paths, 'is corrupt: it is not a database');
  }
  if (schema !== 0) {
    return true;
  }
  const sizeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  const hasLostItsFile = sizeOf(paths.ledger) === 0 && sizeOf(`${paths.ledger}-wal`) > 0;
  // `artifacts` is made only after the first ledger is, so it shows that there was one.
  if (hasLostItsFile || existsSync(paths.artifacts)) {
    throw unusableLedger(paths, `is ${existsSync(paths.ledger) ? 'empty' : 'missing'}, although sal has run here`);
  }
  return false;
}

/** Reads the ledger from outside the daemon, which may be running or not. */
export function readLedger<T>(paths: StatePaths, read: (database: Database.Database) => T): T {
  if (!hasLedger(paths)) {
    throw new SalError('not_found', `There is no ledger in ${paths.state} yet.`);
  }
  try {
    return reading(new Database(paths.ledger, { readonly: true }), 'NORMAL', read);
  } catch (error) {
    // Readers share an index file, for which a full disk has no room. One that is alone needs none.
    const lock = isStorageFailure(error) && !isCorruption(error) && tryLock(paths.daemonLock);
    if (!lock) {
      throw error;
    }
    try {
      return reading(new Database(paths.ledger, { fileMustExist: true }), 'EXCLUSIVE', read);
    } finally {
      lock.release();
    }
  }
}

function reading<T>(database: Database.Database, lockingMode: string, read: (database: Database.Database) => T): T {
  try {
    database.pragma(`locking_mode = ${lockingMode}`);
    database.pragma('query_only = ON');
    database.pragma('temp_store = MEMORY');
    return read(database);
  } finally {
    database.close();
  }
}
