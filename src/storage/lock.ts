import Database from 'better-sqlite3';
import { codeOf } from '../base/errors.js';

export interface Lock {
  release(): void;
}

/** A collected connection would close, and drop its lock. */
const held = new Set<Database.Database>();

/**
 * Takes a lock that the kernel holds until this process ends, or returns null if another process has it.
 * Node has no fcntl of its own, and an empty exclusive transaction writes nothing, so this works on a full disk.
 */
export function tryLock(path: string, waitMs = 0): Lock | null {
  const database = new Database(path, { timeout: waitMs });
  try {
    database.pragma('journal_mode = MEMORY');
    database.exec('BEGIN EXCLUSIVE');
  } catch (error) {
    database.close();
    if (codeOf(error) === 'SQLITE_BUSY') {
      return null;
    }
    throw error;
  }
  held.add(database);
  return {
    release() {
      held.delete(database);
      database.close();
    },
  };
}
