import { messageOf, SalError } from '../base/errors.js';
import { isStorageFailure } from './durable.js';

const recoverySteps =
  'Repair the storage, restart the service, then look at `sal status` and continue what was interrupted.';

/** Whether the daemon may accept and grant work. Once lost, only a restart brings it back. */
export class Readiness {
  #reason: string | null = null;
  readonly #listeners: ((reason: string) => void)[] = [];

  get reason(): string | null {
    return this.#reason;
  }

  get ready(): boolean {
    return this.#reason === null;
  }

  onLost(listener: (reason: string) => void): void {
    this.#listeners.push(listener);
  }

  lose(reason: string): void {
    if (this.#reason === null) {
      this.#reason = reason;
      for (const listener of this.#listeners) {
        listener(reason);
      }
    }
  }

  /** Ends readiness if a required write failed for lack of working storage. Returns the error to throw. */
  afterFailedWrite(what: string, error: unknown): unknown {
    if (!isStorageFailure(error)) {
      return error;
    }
    this.lose(`writing ${what} failed: ${messageOf(error)}`);
    return this.refusal();
  }

  refusal(): SalError {
    return new SalError('not_ready', `The daemon is not ready: ${this.#reason}.`, recoverySteps);
  }

  require(): void {
    if (!this.ready) {
      throw this.refusal();
    }
  }
}
