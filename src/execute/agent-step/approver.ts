import { printable } from '../../base/printable.js';
import type { Approval, Operation } from '../../protocol/approvals.js';
import { decideApproval, requestApproval } from '../../runs/approvals/approvals.js';
import { getApproval } from '../../runs/approvals/records.js';
import { apply } from '../../runs/life/apply.js';
import type { LiveAttempt } from '../live-attempt.js';

interface Request {
  operation: Operation;
  /** The patterns that would have covered it. */
  allow: string[];
  timeoutMs: number;
}

/** Asks a person about an operation. The run gives up its slot meanwhile. */
export class Approver {
  constructor(
    private readonly attempt: LiveAttempt,
    /** Stopped while a person is asked. */
    private readonly clocks: { pause(): void; resume(): void }[],
  ) {}

  async ask(request: Request, advice: string, signal: AbortSignal): Promise<Approval['state']> {
    const { run, id: attempt_id } = this.attempt;
    const { core, occurrence } = run;
    const { id, summary } = await core.ledger.write(() => {
      run.requireGrant();
      this.attempt.record();
      return requestApproval(core, { occurrence_id: occurrence.id, attempt_id, ...request });
    });
    run.log.append(`[sal] waiting for leave to ${printable(summary)}\n${advice}`);
    run.log.append(`[sal] answer with \`sal approvals approve ${id}\` or \`sal approvals deny ${id}\`\n`);
    const state = await this.#withoutSlot(() => this.#answerTo(id, AbortSignal.any([signal, this.attempt.signal])));
    await core.ledger.write(() => {
      run.requireGrant();
      apply(core, occurrence.id, { type: 'resumed' });
    });
    return state;
  }

  async #answerTo(id: string, signal: AbortSignal): Promise<Approval['state']> {
    const { core, occurrence } = this.attempt.run;
    const stateNow = () => getApproval(core, id).state;
    while (stateNow() === 'pending' && !signal.aborted) {
      await core.wakeups.next(occurrence.id, 3_600_000, signal);
    }
    const giveUp = () => (stateNow() === 'pending' ? decideApproval(core, id, 'void').state : stateNow());
    return stateNow() === 'pending' ? core.ledger.write(giveUp) : stateNow();
  }

  async #withoutSlot<T>(wait: () => Promise<T>): Promise<T> {
    const { slot } = this.attempt.run;
    for (const clock of this.clocks) {
      clock.pause();
    }
    slot.release();
    const value = await wait();
    await slot.regain(this.attempt.signal);
    for (const clock of this.clocks) {
      clock.resume();
    }
    return value;
  }
}
