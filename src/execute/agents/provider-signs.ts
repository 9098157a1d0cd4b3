// What agents let on about their provider's refusals. ACP has error codes for a login and a quota, but each agent also
// has ways of its own. Nothing here is trusted to have the shape that it usually has.

import { AgentFailure, loginFailure, speaksOfLogin } from './failure.js';
import { listed } from './listed.js';
import { resetInWords, resetOfRejection, timeOf } from './reset-times.js';

export interface ReportedError {
  code?: number;
  message: string;
  data?: unknown;
}

interface EndedTurn {
  /** What the agent said after its last tool call, and the last error that it printed since. */
  reply: string;
  printedError: string;
  hasCalledTools: boolean;
  hasUsedNothing: boolean;
}

const authenticationRequired = -32000;
/** ACP's code, and the HTTP status that Gemini CLI passes on as one. */
const quotaCodes = [-32003, 429];
/** Claude's `errorKind` and Codex's `codexErrorInfo`. */
const quotaKinds = ['rate_limit', 'billing_error', 'usageLimitExceeded', 'rateLimitExceeded'];
/** Phrases, since an error may as well name a file `rateLimit.ts`, a count of 200,429 tokens or a "quota project". */
const quotaWords = [
  /(?:status(?: ?code)?|http|error|code)["':= ]+429\b|\(429\)|too many requests/i,
  /(?<![/\w])rate[ _-]limit|\busage[ _]limit|hit your [\w -]{0,20}limit|resource[ _]exhausted|credit balance/i,
  /(?<!disk )quota (?:\w+ ){0,2}(?:exceeded|exhausted|reached)|(?:exceeded|exhausted) (?:\w+ ){0,3}(?:quota|capacity)|insufficient_quota/i,
];
const deniedStatus = /(?<!\d[.,:])\b40[13]\b/;
/** What tells a printed error of the provider's from that of a tool, or of telemetry. */
const providerWords = /provider|model|stream|APICall|\bllm\b/i;

/** The failure that an error of the agent's stands for. `resetsAt` is what the agent said of that before. */
export function failureOf({ code, message, data }: ReportedError, resetsAt?: number, now = Date.now()): AgentFailure {
  const said = data === undefined ? message : `${message} ${JSON.stringify(data)}`;
  const { errorKind, codexErrorInfo, rateLimit, resetsAt: stated } = Object(data);
  const isQuota =
    quotaCodes.includes(code ?? 0) ||
    quotaKinds.includes(errorKind ?? codexErrorInfo) ||
    (code !== authenticationRequired && !deniedStatus.test(said) && quotaWords.some((words) => words.test(said)));
  if (isQuota) {
    const at = timeOf(stated) ?? resetOfRejection(rateLimit) ?? resetsAt ?? resetInWords(said, now);
    const words = String(Object(data).message ?? message)
      .trim()
      .replace(/\.?$/, '.');
    return new AgentFailure(
      'agent_quota',
      `The agent met a rate limit, or its allowance is spent. It said: ${words}`,
      at,
    );
  }
  return code === authenticationRequired || speaksOfLogin(said)
    ? loginFailure(said)
    : new AgentFailure('agent_error', `The agent reported an error: ${said}`);
}

/** The signs of one turn. */
export class ProviderSigns {
  resetsAt: number | undefined;
  #hasErred = false;

  /** The `_meta` of a session's update. */
  noteMeta(meta: unknown): void {
    const { '_claude/rateLimit': rateLimit, codex } = Object(meta);
    this.resetsAt = rateLimit ? resetOfRejection(rateLimit) : this.resetsAt;
    const thread = codex?.threadStatus?.type;
    this.#hasErred = thread === 'systemError' || (this.#hasErred && thread !== 'active');
  }

  /** The parameters of `quota/status_update`. Work can go on once the last of the spent meters has reset. */
  noteQuotas(status: unknown): void {
    const meters = listed(Object(status).pools).flatMap((pool) => listed(pool.meters));
    const times = meters.filter((meter) => meter.status === 'exceeded').map((meter) => timeOf(meter.resetsAt) ?? 0);
    this.resetsAt = times.reduce((latest, time) => Math.max(latest, time), 0) || undefined;
  }

  /**
   * For a turn that was ended as if all were well. Codex then gives the error as its answer, and opencode gives no
   * answer and at most prints one. An ordinary answer is never searched, since it may well be about rate limits.
   */
  hiddenFailure(turn: EndedTurn): AgentFailure | undefined {
    const message = turn.reply.trim();
    if (this.#hasErred) {
      return failureOf({ message }, this.resetsAt);
    }
    if (message !== '') {
      return undefined;
    }
    if (turn.hasCalledTools) {
      return providerWords.test(turn.printedError) ? this.refusalIn(turn.printedError) : undefined;
    }
    const said = `The agent ended its turn without a word, and used no tokens. ${turn.printedError}`.trim();
    return (
      this.refusalIn(turn.printedError) ?? (turn.hasUsedNothing ? new AgentFailure('agent_error', said) : undefined)
    );
  }

  /** For an agent that has fallen silent, as opencode does while it waits to try again. */
  refusalIn(printedError: string): AgentFailure | undefined {
    const failure = failureOf({ message: printedError }, this.resetsAt);
    return failure.reason === 'agent_error' ? undefined : failure;
  }
}
