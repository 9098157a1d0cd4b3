import { digestOf } from '../../base/digest.js';
import { printable } from '../../base/printable.js';
import { allowOptions } from '../../base/shell-words.js';
import type { Operation } from '../../protocol/approvals.js';
import { summarize } from '../../runs/approvals/records.js';
import { decide } from '../agents/policy.js';
import { coveringPatterns, whyDenied } from '../agents/policy-advice.js';
import type { Employer } from './employer.js';

/** So that an agent which asks in a loop can't fill the ledger. The log still has every one. */
const recordedDenials = 64;
const longestQuestion = 64 * 1024;
const rememberedRefusals = 16;

/** Decides what an agent may do in one attempt or entry: by its policy, or by asking a person. */
export class AgentPermits {
  /** The latest operation that was not allowed, and why. */
  lastRefusal: string | undefined;
  /** What the agent can do about it. */
  lastReason: string | undefined;
  /** Each refusal since the checks last ran, by its operation's digest. Nobody is asked about one of these again. */
  readonly #refusals = new Map<string, string>();
  #denials = 0;
  /** Set once an approval has expired. To go on asking would let one attempt stall for days. */
  #isUnattended = false;

  constructor(private readonly employer: Employer) {}

  get refusals(): string[] {
    return [...this.#refusals.values()];
  }

  forgetRefusals(): void {
    this.#refusals.clear();
  }

  async permit(asked: Operation, signal: AbortSignal): Promise<boolean> {
    const { rules, approver, log } = this.employer;
    const decision = decide(asked, rules);
    if (decision === 'allow') {
      return true;
    }
    const operation = this.#masked(asked);
    const objection = decision === 'deny' ? 'by policy' : this.#objectionToAsking(operation);
    // A pattern for a request with a secret in it would have to spell that secret.
    const allow =
      summarize(operation) === summarize(asked) && operation.command === asked.command
        ? coveringPatterns(operation, rules)
        : [];
    const advice = this.#advice(allow);
    const isAsked = !objection && approver;
    const fate = isAsked
      ? await approver.ask({ operation, allow, timeoutMs: rules.policy.approvalTimeoutMs }, advice, signal)
      : await this.#deny(operation, objection ?? 'because nobody can be asked', allow);
    this.#isUnattended ||= fate === 'expired';
    const verdict = `${fate}: ${printable(summarize(operation))}`;
    log.append(`[sal] ${verdict}\n${isAsked ? '' : advice}`);
    // The answer may have taken hours.
    this.employer.requireGrant();
    if (fate !== 'approved') {
      this.#remember(operation, verdict, decision === 'deny' ? whyDenied(operation, rules) : 'Do without it.');
    }
    return fate === 'approved';
  }

  /** A line for the log, or nothing. Only a run takes `--allow`, and only a run has an approver. */
  #advice(allow: string[]): string {
    const remedy = this.employer.approver ? allowOptions(allow) : `${JSON.stringify({ allow })} in the policy`;
    return allow.length > 0 ? `[sal] ${remedy} would have covered it\n` : '';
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
    if (this.#denials++ < recordedDenials) {
      const data = { summary: summarize(operation), objection, allow };
      await this.employer.core.ledger.write(() => this.employer.recordEvent('policy.denied', data));
    }
    return `denied ${objection}`;
  }

  #masked(operation: Operation): Operation {
    const { secrets } = this.employer;
    return JSON.parse(
      JSON.stringify(operation, (_key, value) => (typeof value === 'string' ? secrets.mask(value) : value)),
    );
  }
}

/** The arguments of a command's tool also hold ids and wording that differ from call to call. */
function identityOf(operation: Operation): string {
  return digestOf(operation.command === null ? operation : [operation.command, operation.paths]);
}
