import type { Core } from './core.js';
import type { Duty } from './handlers.js';
import { reportFailure } from './report.js';

/** Timers stand still while the host sleeps, so a long wait is taken in parts. */
const longestSleepMs = 30_000;

/** Records that fall due at times on the wall clock. */
export interface Timetable {
  /** Completes "… failed". */
  doing: string;
  soonest(): { id: string; at: number } | undefined;
  /** Inside a write. Afterwards the record must be due no longer. */
  act(id: string): void;
}

/** Acts on each record of a timetable as its time comes. */
export class Deadlines implements Duty {
  #timer: NodeJS.Timeout | undefined;
  #isOpen = false;

  constructor(
    private readonly core: Core,
    private readonly timetable: Timetable,
  ) {}

  start(): void {
    this.#isOpen = true;
    this.arm();
  }

  stop(): void {
    this.#isOpen = false;
    clearTimeout(this.#timer);
  }

  /** Call when the soonest record may have changed. */
  arm(): void {
    clearTimeout(this.#timer);
    const next = this.#isOpen && this.core.readiness.ready ? this.timetable.soonest() : undefined;
    if (next) {
      this.#sleep(next.at - this.core.clock.now());
    }
  }

  #sleep(milliseconds: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#actIfDue(), Math.min(Math.max(0, milliseconds), longestSleepMs));
  }

  #actIfDue(): void {
    const { core, timetable } = this;
    const act = () => {
      const next = timetable.soonest();
      if (this.#isOpen && next && next.at <= core.clock.now()) {
        timetable.act(next.id);
      }
    };
    core.ledger.write(act).then(
      () => this.arm(),
      (error) => {
        reportFailure(timetable.doing, error);
        this.#sleep(longestSleepMs);
      },
    );
  }
}
