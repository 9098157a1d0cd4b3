import { statSync } from 'node:fs';
import type Database from 'better-sqlite3';
import { messageOf, SalError } from '../base/errors.js';
import type { StatePaths } from '../base/state-paths.js';
import { isStorageFailure, makeDirectory } from '../storage/durable.js';
import { openLedger } from '../storage/open-ledger.js';
import { hasLedger, isCorruption, unusableLedger } from '../storage/read-ledger.js';
import type { Readiness } from '../storage/readiness.js';
import { proveStorage, releaseReserve } from '../storage/reserve.js';

/** A larger ledger would slow every start. `sal doctor` checks one of any size. */
const mostBytesChecked = 16 * 1024 * 1024;

/** Opens the ledger on any disk that can still be read. What fails on the way ends readiness, and not the process. */
export function openStorage(paths: StatePaths, readiness: Readiness): Database.Database {
  hasLedger(paths);
  const database = openWithLittleRoom(paths, readiness);
  attempt(readiness, `making the directories of ${paths.state}`, () => {
    for (const name of ['artifacts', 'packs', 'roots', 'spares', 'logs', 'cache', 'scratch'] as const) {
      makeDirectory(paths[name]);
    }
  });
  return database;
}

/** What a daemon does before it calls itself ready. */
export function checkStorage(paths: StatePaths, database: Database.Database, readiness: Readiness): void {
  if (statSync(paths.ledger).size <= mostBytesChecked) {
    attempt(readiness, 'checking the ledger', () => {
      const verdict = database.pragma('quick_check(1)', { simple: true });
      if (verdict !== 'ok') {
        throw Object.assign(new Error(String(verdict).replaceAll('\n', ' ')), { code: 'SQLITE_CORRUPT' });
      }
    });
  }
  if (readiness.ready) {
    attempt(readiness, `a test write to ${paths.state}`, () => proveStorage(paths));
  }
  // The socket and the supervisor's status need a little room, and a reserve that is not whole is of no other use.
  if (!readiness.ready && readiness.mayFreeSpace) {
    releaseReserve(paths);
  }
}

/** Why a daemon can't start at all, as an error that its supervisor won't answer by starting another. */
export function asRefusal(paths: StatePaths, error: unknown): unknown {
  if (isCorruption(error)) {
    return unusableLedger(paths, `is corrupt: ${messageOf(error)}`);
  }
  if (isStorageFailure(error)) {
    const hint = 'Repair the storage, and start the service again. See `sal doctor`.';
    return new SalError('not_ready', `The storage of ${paths.state} has failed: ${messageOf(error)}.`, hint);
  }
  return error;
}

function openWithLittleRoom(paths: StatePaths, readiness: Readiness): Database.Database {
  const open = () => attempt(readiness, 'opening the ledger', () => openLedger(paths.ledger));
  return (
    open() ??
    (readiness.mayFreeSpace && releaseReserve(paths) ? open() : undefined) ??
    openLedger(paths.ledger, { exclusive: true })
  );
}

function attempt<T>(readiness: Readiness, doing: string, work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (!isStorageFailure(error)) {
      throw error;
    }
    readiness.afterFailure(doing, error);
    return undefined;
  }
}
