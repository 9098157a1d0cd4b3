import type { Core } from '../core/core.js';
import { displaced } from '../storage/ledger-files.js';
import { PinnedFile } from '../storage/pinned-file.js';

/** The daemon's hold on its state directory: its own lock, and its supervisor's. Either keeps a new daemon out. */
export class Ground {
  readonly #locks: [PinnedFile, ...PinnedFile[]];

  constructor(private readonly core: Core) {
    const { daemonLock, supervisorLock } = core.paths;
    this.#locks = [new PinnedFile(daemonLock), ...(process.connected ? [new PinnedFile(supervisorLock)] : [])];
  }

  /** Ends readiness if the ledger or a lock has been taken away, and the process if the whole directory has. */
  check(): void {
    this.core.ledger.checkFiles();
    this.leaveIfGone();
    const lost = this.#locks.find((lock) => !lock.isInPlace);
    if (lost) {
      this.core.readiness.loseGround(displaced(lost));
    }
  }

  /**
   * Every path may belong to a new daemon by now. A stop would go on writing to them, and so would the file threads
   * during `process.exit`. The supervisor ends the steps, as after any crash.
   */
  leaveIfGone(): void {
    if (!this.#locks.some((lock) => lock.isInPlace)) {
      console.error(`${this.core.paths.state} ${this.#locks[0].fate}, so the daemon ends.`);
      process.kill(process.pid, 'SIGKILL');
    }
  }
}
