import type Database from 'better-sqlite3';
import { isolate } from '../base/isolate.js';
import { PinnedFile } from './pinned-file.js';

/**
 * Tells whether a commit would still reach the ledger that the next start opens. SQLite goes on writing to files that
 * have lost their names. Looking costs a few system calls, where a watch would wake the daemon for each of its writes.
 */
export class LedgerFiles {
  readonly #ledger: PinnedFile;
  readonly #writeAheadLog: PinnedFile;
  readonly #lock: PinnedFile;
  #modifiedAt: bigint | undefined;
  /** How far the log had been copied into the ledger, when this process last knew why the ledger had changed. */
  #checkpointed = 0;

  constructor(
    private readonly database: Database.Database,
    lockPath: string,
  ) {
    this.#ledger = new PinnedFile(database.name);
    this.#writeAheadLog = new PinnedFile(`${database.name}-wal`);
    this.#lock = new PinnedFile(lockPath);
    this.#modifiedAt = this.#ledger.stats?.mtimeNs;
  }

  /** Outside a transaction: what has been taken away, if anything. */
  fault(): string | undefined {
    const stats = this.#ledger.stats;
    if (!stats) {
      return displaced(this.#ledger);
    }
    if (stats.mtimeNs !== this.#modifiedAt && !this.#wasCheckpointed()) {
      return `${this.#ledger.path} was overwritten while the daemon ran`;
    }
    this.#modifiedAt = stats.mtimeNs;
    if (!this.#writeAheadLog.isInPlace) {
      // The latest commits are in that file alone, and would go with this process.
      isolate('Saving what the removed log held', () => this.database.pragma('wal_checkpoint(FULL)'));
      return displaced(this.#writeAheadLog);
    }
    return this.#lock.isInPlace ? undefined : displaced(this.#lock);
  }

  /** The ledger may have been taken away during the commit, which may also have changed it with a checkpoint. */
  faultAfterCommit(): string | undefined {
    const stats = this.#ledger.stats;
    // The count changes with a checkpoint, and returns to 0 when a later commit begins the log anew.
    if (stats?.mtimeNs !== this.#modifiedAt || this.#checkpointed !== 0) {
      this.#checkpointed = this.#read().checkpointed;
    }
    this.#modifiedAt = stats?.mtimeNs;
    return stats ? undefined : displaced(this.#ledger);
  }

  /** Another connection, such as a replicator's, may copy the log into the ledger. That leaves a trace, and `cp` none. */
  #wasCheckpointed(): boolean {
    const { log, checkpointed } = this.#read();
    const hasMoved = log === 0 || checkpointed !== this.#checkpointed;
    this.#checkpointed = checkpointed;
    return hasMoved;
  }

  /** Counts the pages in the write-ahead log, and those of them that are in the ledger too. It copies none. */
  #read() {
    return this.database.prepare('PRAGMA wal_checkpoint(NOOP)').get() as Record<'log' | 'checkpointed', number>;
  }
}

export function displaced({ path, fate }: PinnedFile): string {
  return `${path} ${fate} while the daemon ran`;
}
