// What agents let on about their provider's refusals. ACP has error codes for a login and a quota, but each agent also
// has ways of its own. Nothing here is trusted to have the shape that it usually has.

import { AgentFailure, loginFailure, speaksOfLogin } from './failure.js';

export interface ReportedError {
  code?: number;
  message: string;
  data?: unknown;
}

const authenticationRequired = -32000;
/** ACP's code, and the HTTP status that Gemini CLI passes on as one. */
const quotaCodes = [-32003, 429];
/** Claude's `errorKind` and Codex's `codexErrorInfo`. */
const quotaKinds = ['rate_limit', 'billing_error', 'usageLimitExceeded', 'rateLimitExceeded'];
const quotaWords =
  /(?<!\d[.:])\b429\b|rate[ _-]?limit|too many requests|usage[ _]?limit|(?<!disk )quota|resource[ _]exhausted|credit balance/i;
/** As Codex words it, in the host's zone: "Try again at 1:56 PM", with "Dec 30th, 2026" in front on another day. */
const resetSentence = /try again at (?:(\w{3} \d{1,2})\w\w(, \d{4}) )?(\d{1,2}:\d\d [AP]M)/i;

/** The failure that an error of the agent's stands for. `resetsAt` is what the agent said of that before. */
export function failureOf({ code, message, data }: ReportedError, resetsAt?: number, now = Date.now()): AgentFailure {
  const said = data === undefined ? message : `${message} ${JSON.stringify(data)}`;
  const { errorKind, codexErrorInfo, rateLimit, resetsAt: stated } = Object(data);
  const isQuota =
    quotaCodes.includes(code ?? 0) ||
    quotaKinds.includes(errorKind ?? codexErrorInfo) ||
    (code !== authenticationRequired && quotaWords.test(said));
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
    const listed = (value: unknown) => (Array.isArray(value) ? value.map(Object) : []);
    const meters = listed(Object(status).pools).flatMap((pool) => listed(pool.meters));
    const times = meters.filter((meter) => meter.status === 'exceeded').map((meter) => timeOf(meter.resetsAt) ?? 0);
    this.resetsAt = times.reduce((latest, time) => Math.max(latest, time), 0) || undefined;
  }

  /**
   * For a turn that was ended as if all were well. Codex then gives the error as its answer, and opencode gives no
   * answer and at most prints one. An ordinary answer is never searched, since it may well be about rate limits.
   */
  hiddenFailure(turn: { reply: string; printedError: string; hasUsedNothing: boolean }): AgentFailure | undefined {
    const message = turn.reply.trim();
    if (this.#hasErred) {
      return failureOf({ message }, this.resetsAt);
    }
    if (message !== '') {
      return undefined;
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

function resetOfRejection(rateLimit: unknown): number | undefined {
  const { status, resetsAt } = Object(rateLimit);
  return status === 'rejected' ? timeOf(resetsAt) : undefined;
}

/** Seconds since 1970, or an ISO time. */
function timeOf(value: unknown): number | undefined {
  const time = new Date(typeof value === 'number' ? value * 1000 : typeof value === 'string' ? value : Number.NaN);
  return time.getTime() || undefined;
}

/** The end of the minute that it names, because the seconds are left out. */
function resetInWords(said: string, now: number): number | undefined {
  const [, day, year, time] = resetSentence.exec(said) ?? [];
  return (time && Date.parse(`${day ? day + year : new Date(now).toDateString()} ${time}`) + 60_000) || undefined;
}
