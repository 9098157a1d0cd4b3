import type { Core } from '../../core/core.js';
import type { Duty } from '../../core/handlers.js';
import { reportFailure } from '../../core/report.js';
import { decideApproval } from './approvals.js';

/** Timers stand still while the host sleeps, so a long wait is taken in parts. */
const longestSleepMs = 30_000;

/** Expires the approvals that nobody answers in time. */
export class ApprovalLapse implements Duty {
  #timer: NodeJS.Timeout | undefined;
  #isOpen = false;

  constructor(private readonly core: Core) {
    core.signals.on('approval', () => this.#arm());
  }

  start(): void {
    this.#isOpen = true;
    this.#arm();
  }

  stop(): void {
    this.#isOpen = false;
    clearTimeout(this.#timer);
  }

  #arm(): void {
    clearTimeout(this.#timer);
    const next = this.#isOpen ? this.#soonest() : undefined;
    if (next) {
      const delayMs = Math.min(Math.max(0, next.expires_at - this.core.clock.now()), longestSleepMs);
      this.#timer = setTimeout(() => this.#expire(), delayMs);
    }
  }

  #expire(): void {
    const { core } = this;
    const expireSoonest = () => {
      const next = this.#soonest();
      if (next && next.expires_at <= core.clock.now()) {
        decideApproval(core, next.id, 'expired');
      }
    };
    core.ledger.write(expireSoonest).then(
      () => this.#arm(),
      (error) => reportFailure('Expiring an approval', error),
    );
  }

  #soonest() {
    return this.core.ledger.get<{ id: string; expires_at: number }>(
      `SELECT id, expires_at FROM approvals INDEXED BY one_pending_approval
       WHERE state = 'pending' AND expires_at IS NOT NULL ORDER BY expires_at LIMIT 1`,
    );
  }
}
