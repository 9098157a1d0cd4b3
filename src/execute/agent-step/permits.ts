import { digestOf } from '../../base/digest.js';
import { printable } from '../../base/printable.js';
import { allowOptions } from '../../base/shell-words.js';
import { recordEvent } from '../../core/events.js';
import type { Approval, Operation } from '../../protocol/approvals.js';
import { decideApproval, requestApproval } from '../../runs/approvals/approvals.js';
import { getApproval, summarize } from '../../runs/approvals/records.js';
import { apply } from '../../runs/life/apply.js';
import { decide, type Rules } from '../agents/policy.js';
import { coveringPatterns, whyDenied } from '../agents/policy-advice.js';
import type { LiveAttempt } from '../live-attempt.js';

/** So that an agent which asks in a loop can't fill the ledger. The log still has every one. */
const recordedDenials = 64;
const longestQuestion = 64 * 1024;
const rememberedRefusals = 16;

/** Decides what an agent may do in one attempt: by its policy, or by asking a person. */
export class AgentPermits {
  /** The latest operation that was not allowed, and why. */
  lastRefusal: string | undefined;
  /** What the agent can do about it. */
  lastReason: string | undefined;
  /** The same of all since the checks last ran, by digest. Nobody is asked about one of these again. */
  readonly #refusals = new Map<string, string>();
  #denials = 0;
  /** Nobody is there. To ask again and again would let one attempt stall for days. */
  #isUnattended = false;

  constructor(
    private readonly attempt: LiveAttempt,
    private readonly rules: Rules,
    /** Stopped while a person is asked. */
    private readonly clocks: { pause(): void; resume(): void }[],
  ) {}

  get refusals(): string[] {
    return [...this.#refusals.values()];
  }

  forgetRefusals(): void {
    this.#refusals.clear();
  }

  async permit(asked: Operation, signal: AbortSignal): Promise<boolean> {
    const { run } = this.attempt;
    const decision = decide(asked, this.rules);
    if (decision === 'allow') {
      return true;
    }
    const operation = this.#masked(asked);
    const objection = decision === 'deny' ? 'by policy' : this.#objectionToAsking(operation);
    // A pattern for a request with a secret in it would have to spell that secret.
    const allow =
      summarize(operation) === summarize(asked) && operation.command === asked.command
        ? coveringPatterns(operation, this.rules)
        : [];
    const fate = objection ? await this.#deny(operation, objection, allow) : await this.#ask(operation, allow, signal);
    this.#isUnattended ||= fate === 'expired';
    const verdict = `${fate}: ${printable(summarize(operation))}`;
    run.log.append(`[sal] ${verdict}\n`);
    if (objection) {
      this.#advise(allow);
    }
    // The answer may have taken hours.
    run.requireGrant();
    if (fate !== 'approved') {
      this.#remember(operation, verdict, decision === 'deny' ? whyDenied(operation, this.rules) : 'Do without it.');
    }
    return fate === 'approved';
  }

  #advise(allow: string[]): void {
    if (allow.length > 0) {
      this.attempt.run.log.append(`[sal] ${allowOptions(allow)} would have covered it\n`);
    }
  }

  #remember(operation: Operation, verdict: string, reason: string): void {
    this.lastRefusal = verdict;
    this.lastReason = reason;
    if (this.#refusals.size < rememberedRefusals) {
      this.#refusals.set(identityOf(operation), `${verdict}\n  ${reason}`);
    }
  }

  #objectionToAsking(operation: Operation): string | undefined {
    const { title, command, paths } = operation;
    if (this.#isUnattended) {
      return 'because an earlier approval expired';
    }
    if (this.#refusals.has(identityOf(operation))) {
      return 'as it was before';
    }
    return [title, command, ...paths].join().length > longestQuestion ? 'as too long to review' : undefined;
  }

  async #deny(operation: Operation, objection: string, allow: string[]): Promise<string> {
    const { core, occurrence } = this.attempt.run;
    if (this.#denials++ < recordedDenials) {
      const subject = { task_id: occurrence.task_id, occurrence_id: occurrence.id };
      const data = { attempt_id: this.attempt.id, summary: summarize(operation), objection, allow };
      await core.ledger.write(() => recordEvent(core, 'policy.denied', subject, data));
    }
    return `denied ${objection}`;
  }

  async #ask(operation: Operation, allow: string[], signal: AbortSignal): Promise<Approval['state']> {
    const { run, id: attempt_id } = this.attempt;
    const { core, occurrence } = run;
    const timeoutMs = this.rules.policy.approvalTimeoutMs;
    const { id, summary } = await core.ledger.write(() => {
      run.requireGrant();
      this.attempt.record();
      return requestApproval(core, { occurrence_id: occurrence.id, attempt_id, operation, allow, timeoutMs });
    });
    run.log.append(`[sal] waiting for leave to ${printable(summary)}\n`);
    this.#advise(allow);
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

  #masked(operation: Operation): Operation {
    const { secrets } = this.attempt.run;
    return JSON.parse(
      JSON.stringify(operation, (_key, value) => (typeof value === 'string' ? secrets.mask(value) : value)),
    );
  }
}

/** The arguments of a command's tool also hold ids and wording that differ from call to call. */
function identityOf(operation: Operation): string {
  return digestOf(operation.command === null ? operation : [operation.command, operation.paths]);
}
