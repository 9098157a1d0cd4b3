import { randomBytes } from 'node:crypto';
import Database from 'better-sqlite3';
import { codeOf } from '../../base/errors.js';
import { readMeta, writeMeta } from './databases.js';
import { forgottenFingerprint, type RestoreNote } from './restore-note.js';

export type Carried = Pick<RestoreNote, 'has_all_keys' | 'forgotten_runs' | 'unsettled_attempts'>;

/** A row of `meta` with this prefix says that all the keys spent in that epoch are in this ledger. */
const coveredPrefix = 'has_keys_of:';
const selectKeys = 'SELECT scope, key, occurrence_id, fingerprint, spent_at FROM spent_keys';

/** The ledger that is about to be set aside. It may be absent, corrupt, or of a schema unknown to this build. */
class OldLedger {
  #database: Database.Database | undefined;

  constructor(private readonly path: string) {}

  /** Passes on what rows can be read, and returns whether that was all. A failure of `take` is thrown. */
  each(sql: string, take: (row: unknown[]) => void): boolean {
    let isTaking = false;
    try {
      this.#database ??= new Database(this.path, { readonly: true, fileMustExist: true });
      for (const row of this.#database.prepare<[], unknown[]>(sql).raw().iterate()) {
        isTaking = true;
        take(row);
        isTaking = false;
      }
      return true;
    } catch (error) {
      // A ledger that is only locked, or on a full disk, will give up its keys later.
      if (isTaking || /^SQLITE_(BUSY|FULL|IOERR_SHM)/.test(codeOf(error))) {
        throw error;
      }
      return false;
    }
  }

  values(sql: string): string[] {
    const values: string[] = [];
    this.each(sql, ([value]) => values.push(String(value)));
    return values;
  }

  /** The epochs whose keys it has. A ledger that was begun afresh is readable, and yet knows nothing of earlier ones. */
  coveredEpochs(): string[] {
    return this.values(
      `SELECT iif(name = 'epoch', value, substr(name, ${coveredPrefix.length + 1}))
       FROM meta
       WHERE name = 'epoch' OR name GLOB '${coveredPrefix}*'`,
    );
  }

  /** Returns whether every key was read. Past a bad page, the rest may still be reached from the other end. */
  eachKey(take: (row: unknown[]) => void): boolean {
    const takeWhole = (row: unknown[]) => isWholeKey(row) && take(row);
    if (!this.each(selectKeys, takeWhole)) {
      this.each(`${selectKeys} ORDER BY scope DESC, key DESC`, takeWhole);
      return false;
    }
    return this.values('PRAGMA integrity_check(spent_keys)')[0] === 'ok';
  }

  close(): void {
    this.#database?.close();
  }
}

function isWholeKey([scope, key, occurrenceId, fingerprint, spentAt]: unknown[]): boolean {
  const texts = [scope, key, occurrenceId, fingerprint ?? ''];
  return texts.every((text) => typeof text === 'string') && Number.isSafeInteger(spentAt);
}

/** What `carryOver` would find, without writing. */
export function compareKeys(oldPath: string, next: Database.Database): Omit<Carried, 'unsettled_attempts'> {
  const old = new OldLedger(oldPath);
  try {
    const known = next.prepare('SELECT 1 FROM spent_keys WHERE scope = ? AND key = ?');
    let forgotten_runs = 0;
    const isWhole = old.eachKey(([scope, key]) => {
      forgotten_runs += known.get(scope, key) ? 0 : 1;
    });
    return { has_all_keys: isWhole && old.coveredEpochs().includes(readMeta(next, 'epoch') ?? ''), forgotten_runs };
  } finally {
    old.close();
  }
}

/** Gives the next ledger a new epoch, and all that the old one knows of what must not happen again. */
export function carryOver(oldPath: string, next: Database.Database, { isFresh }: { isFresh: boolean }): Carried {
  const old = new OldLedger(oldPath);
  try {
    const insert = next.prepare('INSERT OR IGNORE INTO spent_keys VALUES (?, ?, ?, ?, ?)');
    let forgotten_runs = 0;
    const isWhole = old.eachKey((row) => {
      forgotten_runs += insert.run(row).changes;
    });
    const covered = isWhole ? old.coveredEpochs() : [];
    const has_all_keys = isFresh ? isWhole : covered.includes(readMeta(next, 'epoch') ?? '');
    for (const epoch of covered) {
      writeMeta(next, coveredPrefix + epoch, '');
    }
    writeMeta(next, 'epoch', randomBytes(8).toString('hex'));
    carryRequestIds(old, next);
    carryEventCursor(old, next);
    const unsettled_attempts = old.values(`SELECT id FROM attempts WHERE state = 'dispatched'`);
    return { has_all_keys, forgotten_runs, unsettled_attempts };
  } finally {
    old.close();
  }
}

/** A request that is repeated after a lost reply must not take effect a second time. */
function carryRequestIds(old: OldLedger, next: Database.Database): void {
  const insert = prepareIfPossible(
    next,
    `INSERT OR IGNORE INTO replies (request_id, fingerprint, reply, saved_at)
     VALUES (?, '${forgottenFingerprint}', 'null', ?)`,
  );
  old.each('SELECT CAST(request_id AS TEXT), CAST(saved_at AS INTEGER) FROM replies', (row) => insert?.run(row));
}

/** A client that follows events from its last cursor would otherwise miss the next ones. */
function carryEventCursor(old: OldLedger, next: Database.Database): void {
  const [last] = old.values(`SELECT seq FROM sqlite_sequence WHERE name = 'events'`);
  const insert = `INSERT INTO sqlite_sequence SELECT 'events', 0 EXCEPT SELECT name, 0 FROM sqlite_sequence`;
  prepareIfPossible(next, insert)?.run();
  prepareIfPossible(next, `UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = 'events'`)?.run(Number(last) || 0);
}

/** Only `meta` and `spent_keys` are certain to be the same in every schema. */
function prepareIfPossible(database: Database.Database, sql: string): Database.Statement | undefined {
  try {
    return database.prepare(sql);
  } catch {
    return undefined;
  }
}
