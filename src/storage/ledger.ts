import type Database from 'better-sqlite3';
import { codeOf, SalError } from '../base/errors.js';
import { isolate } from '../base/isolate.js';
import { isStorageFailure } from './durable.js';
import { LedgerFiles } from './ledger-files.js';
import type { Readiness } from './readiness.js';

export interface WriteOptions {
  /** For the few changes that free space, which an operator needs most when the disk is full. */
  evenIfUnready?: boolean;
}

interface Write extends WriteOptions {
  change: () => unknown;
  resolve: (value: unknown) => void;
  reject: (error: unknown) => void;
}

/**
 * The one connection to the ledger. Writes that arrive in the same turn of the event loop share a commit, each in
 * its own savepoint. A whole batch runs without yielding, so no reader ever sees what is not yet durable.
 */
export class Ledger {
  readonly #statements = new Map<string, Database.Statement>();
  readonly #files: LedgerFiles;
  #waiting: Write[] = [];
  #afterCommit: (() => void)[] | undefined;
  /** A commit waits for what this returns, which must not itself wait for a commit. */
  beforeCommit: () => Promise<void> | undefined = () => undefined;

  constructor(
    readonly database: Database.Database,
    private readonly readiness: Readiness,
    lockPath: string,
  ) {
    this.#files = new LedgerFiles(database, lockPath);
  }

  /** Ends readiness if the ledger's files have been taken away. Every commit begins with this. */
  checkFiles(): void {
    const fault = this.readiness.mayFreeSpace && this.#files.fault();
    if (fault) {
      this.readiness.loseGround(fault);
    }
  }

  get<Row>(sql: string, ...parameters: unknown[]): Row | undefined {
    try {
      return this.#statement(sql).get(...parameters) as Row | undefined;
    } catch (error) {
      throw this.#afterFailedRead(error);
    }
  }

  all<Row>(sql: string, ...parameters: unknown[]): Row[] {
    try {
      return this.#statement(sql).all(...parameters) as Row[];
    } catch (error) {
      throw this.#afterFailedRead(error);
    }
  }

  /** Runs a statement inside `write`, and returns how many rows it changed. */
  run(sql: string, ...parameters: unknown[]): number {
    this.#requireWriting();
    return this.#statement(sql).run(...parameters).changes;
  }

  /** Inside `write`: does something only once the change is durable, and never if it is rolled back. */
  afterCommit(action: () => void): void {
    this.#requireWriting().push(action);
  }

  /** Runs `change` atomically, and resolves once it is durable. If it throws, it leaves no trace. */
  write<T>(change: () => T, options: WriteOptions = {}): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      const count = this.#waiting.push({ ...options, change, resolve: resolve as Write['resolve'], reject });
      if (count === 1) {
        setImmediate(() => this.#commitWhenClear());
      }
    });
  }

  close(): void {
    this.#commitWaiting();
    this.database.close();
  }

  #commitWhenClear(): void {
    const clearing = this.beforeCommit();
    if (clearing) {
      void clearing.then(() => this.#commitWaiting());
    } else {
      this.#commitWaiting();
    }
  }

  #commitWaiting(): void {
    const batch = this.#waiting;
    this.#waiting = [];
    if (batch.length === 0) {
      return;
    }
    let committing = false;
    let actions: (() => void)[];
    try {
      this.checkFiles();
      this.#statement('BEGIN IMMEDIATE').run();
      actions = batch.flatMap((write) => this.#apply(write));
      committing = true;
      // A commit would write and sync even the pages of changes that were refused and undone.
      if (batch.some((write) => this.#mayChange(write))) {
        this.#commit();
      } else {
        this.#statement('ROLLBACK').run();
      }
    } catch (error) {
      this.#fail(batch, error, committing);
      return;
    }
    for (const action of actions) {
      isolate('A callback after a commit', action);
    }
  }

  #commit(): void {
    this.#statement('COMMIT').run();
    const fault = this.#files.faultAfterCommit();
    if (fault) {
      this.readiness.loseGround(fault);
      throw this.#mayHaveBeenRecorded();
    }
  }

  #mayHaveBeenRecorded(): SalError {
    const { message, hint } = this.readiness.refusal();
    return new SalError('acceptance_unknown', `${message} The request may have been recorded.`, hint);
  }

  /** Returns what is to be done once the batch has committed. */
  #apply(write: Write): (() => void)[] {
    const actions: (() => void)[] = [];
    const guarded = !this.#mayChange(write);
    const changesBefore = guarded ? this.#totalChanges() : 0;
    this.#statement('SAVEPOINT write').run();
    this.#afterCommit = actions;
    try {
      const value = write.change();
      // Checked last, so that a request which is a repeat, or stale, is told so even when storage has failed.
      if (guarded && this.#totalChanges() !== changesBefore) {
        throw this.readiness.refusal();
      }
      this.#statement('RELEASE write').run();
      return [...actions, () => write.resolve(value)];
    } catch (error) {
      if (isStorageFailure(error) || !this.database.inTransaction) {
        throw error;
      }
      this.database.exec('ROLLBACK TO write; RELEASE write');
      return [() => write.reject(error)];
    } finally {
      this.#afterCommit = undefined;
    }
  }

  #mayChange({ evenIfUnready = false }: WriteOptions): boolean {
    return this.readiness.ready || (evenIfUnready && this.readiness.mayFreeSpace);
  }

  #fail(batch: Write[], error: unknown, committing: boolean): void {
    if (this.database.inTransaction) {
      this.database.exec('ROLLBACK');
    }
    let failure = this.readiness.afterFailedWrite('the ledger', error);
    // After a failed fsync the commit record may be on the disk all the same, and a restart would find it.
    if (committing && codeOf(error) === 'SQLITE_IOERR_FSYNC') {
      failure = this.#mayHaveBeenRecorded();
    }
    for (const write of batch) {
      write.reject(failure);
    }
  }

  /** Inside a write, the error goes on as it is, and fails the whole batch. */
  #afterFailedRead(error: unknown): unknown {
    return this.#afterCommit ? error : this.readiness.afterFailure('reading the ledger', error);
  }

  #totalChanges(): unknown {
    return this.#statement('SELECT total_changes()').pluck().get();
  }

  #requireWriting(): (() => void)[] {
    if (!this.#afterCommit) {
      throw new Error('The ledger is changed only inside Ledger.write.');
    }
    return this.#afterCommit;
  }

  #statement(sql: string): Database.Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.database.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }
}
