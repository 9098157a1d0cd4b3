import { codeOf, messageOf, SalError } from '../base/errors.js';
import { isolate } from '../base/isolate.js';
import { isLackOfSpace, isStorageFailure } from './durable.js';

const freeSpace = 'Free some space (`sal du`, `sal prune`, `sal cancel --discard ID`)';
const repairStorage = 'Repair the storage (`sal doctor` says what is wrong)';
const goOn = 'restart the service, then look at `sal status` and continue what was interrupted.';

/** Whether the daemon may accept and grant work. Once lost, only a restart brings it back. */
export class Readiness {
  #reason: string | null = null;
  #mayFreeSpace = true;
  #hasSeenFullDisk = false;
  readonly #listeners: ((reason: string) => void)[] = [];

  get reason(): string | null {
    return this.#reason;
  }

  get ready(): boolean {
    return this.#reason === null;
  }

  /** False once anything but room is lacking. After a failed fsync, the success of another proves nothing. */
  get mayFreeSpace(): boolean {
    return this.#mayFreeSpace;
  }

  /** Like `mayFreeSpace`, but needs a plain "disk full": SQLite reports some I/O errors as it does a spent quota. */
  get lacksOnlyRoom(): boolean {
    return this.#mayFreeSpace && this.#hasSeenFullDisk;
  }

  onLost(listener: (reason: string) => void): void {
    this.#listeners.push(listener);
  }

  lose(reason: string): void {
    if (this.#reason === null) {
      this.#reason = reason;
      for (const listener of this.#listeners) {
        isolate('A listener to the loss of readiness', () => listener(reason));
      }
    }
  }

  /** For files that were taken from under the daemon. No write is of any use then, not even one that frees space. */
  loseGround(reason: string): void {
    this.#mayFreeSpace = false;
    this.lose(reason);
  }

  /** Ends readiness if a required write failed for lack of working storage. Returns the error to throw. */
  afterFailedWrite(what: string, error: unknown): unknown {
    return this.afterFailure(`writing ${what}`, error);
  }

  afterFailure(doing: string, error: unknown): unknown {
    if (!isStorageFailure(error)) {
      return error;
    }
    this.#mayFreeSpace &&= isLackOfSpace(error);
    this.#hasSeenFullDisk ||= ['ENOSPC', 'EDQUOT', 'SQLITE_FULL'].includes(codeOf(error));
    const code = messageOf(error).includes(codeOf(error)) ? '' : ` (${codeOf(error)})`;
    this.lose(`${doing} failed: ${messageOf(error)}${code}`);
    return this.refusal();
  }

  refusal(): SalError {
    return new SalError(
      'not_ready',
      `The daemon is not ready: ${this.#reason}.`,
      `${this.#mayFreeSpace ? freeSpace : repairStorage}, ${goOn}`,
    );
  }

  require(): void {
    if (!this.ready) {
      throw this.refusal();
    }
  }
}
