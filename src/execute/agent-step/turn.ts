import { recordEvent } from '../../core/events.js';
import { reportFailure } from '../../core/report.js';
import { charge } from '../../drafts/tasks.js';
import type { AgentRoute } from '../../protocol/agent-settings.js';
import type { UsageBasis } from '../../protocol/records.js';
import {
  type AgentLimit,
  type Amounts,
  agentLimitSpent,
  agentLimits,
  remaining,
  rounded,
} from '../../runs/agent-limits.js';
import { countUse, dailyUse, spenderOf } from '../../runs/daily-use.js';
import { Halt } from '../../runs/halt.js';
import { atLimit } from '../../runs/life/outcomes.js';
import { insertTurn, type Turn, type TurnCharge, updateTurn } from '../../runs/turns.js';
import { quotaIsBack } from '../../runs/waking.js';
import type { Conversation, TurnEnd } from '../agents/conversation.js';
import { AgentFailure } from '../agents/failure.js';
import type { Measure, TurnUsage, UsageMeter } from '../agents/usage-meter.js';
import type { LiveAttempt } from '../live-attempt.js';
import type { Run } from '../run.js';

const metered = ['tokens', 'cost_usd'] as const;
const keptReplyLength = 64 * 1024;
/** An absurd report is still charged in full against any limit, and stays a number that the ledger can hold. */
const largestAmount = 1e12;

interface Charge {
  amount: number;
  basis: UsageBasis;
}

/** One prompt, paid for: reserved before it is sent, raised as the agent reports, and settled when it ends. */
export async function takeTurn(
  attempt: LiveAttempt,
  route: AgentRoute & { name: string },
  conversation: Conversation,
  prompt: string,
) {
  const { run } = attempt;
  const account = await run.core.ledger.write(() => new TurnAccount(attempt, route, conversation));
  let end: TurnEnd;
  try {
    end = await conversation.prompt(prompt, (usage) => account.follow(usage));
  } catch (error) {
    const isRefused = error instanceof AgentFailure && error.reason === 'agent_quota';
    await run.core.ledger.write(() => (isRefused ? account.settleRefused() : account.settle()));
    throw error;
  }
  await run.core.ledger.write(() => {
    account.settle(end.reply);
    quotaIsBack(run.core, route.name, conversation.model);
  });
  account.requireWithinLimits(conversation.meter.usage);
  return end;
}

/** Refuses unless both the task's limits and the daily cap have something left. Returns how much. */
export function requireRoomForTurn(run: Run, at = run.core.clock.now()): Amounts {
  const room = roomOf(run, at);
  const spent = agentLimits.find((name) => room[name] <= 0);
  if (spent) {
    throw limitHalt(run, spent, at);
  }
  return room;
}

class TurnAccount {
  readonly #run: Run;
  readonly #reserved: Turn;
  #reservations = 1;
  /** As the ledger has it. */
  #charged: Turn & TurnCharge;
  /** A copy, because the meter may have begun the next turn by the time that a late report is saved. */
  #heard: Pick<UsageMeter, 'usage' | 'sessionCostUsd'> = { usage: {}, sessionCostUsd: 0 };
  /** Set once the turn has run to its end. */
  #reply: string | undefined;
  #isRefused = false;
  #isWriteDue = false;

  /** Inside a write. */
  constructor(
    attempt: LiveAttempt,
    private readonly route: AgentRoute,
    private readonly conversation: Conversation,
  ) {
    const { core, occurrence } = attempt.run;
    this.#run = attempt.run;
    this.#run.requireGrant();
    const room = requireRoomForTurn(this.#run);
    this.#reserved = insertTurn(core, {
      task_id: occurrence.task_id,
      attempt_id: attempt.id,
      step_key: attempt.stepKey ?? '',
      agent_session: conversation.sessionId,
      session_cost_usd: conversation.meter.sessionCostUsd,
      tokens: Math.min(route.turnTokens, room.tokens),
      tokens_basis: 'unknown',
      cost_usd: Math.min(route.turnCostUsd, room.cost_usd),
      cost_usd_basis: 'unknown',
      cache_reads: 0,
      charged_reads: 0,
      model: conversation.model,
      default_model: conversation.defaultModel,
      reply: null,
      started_at: core.clock.now(),
    });
    this.#charged = { ...this.#reserved, requests: 1 };
    this.#charge();
    this.#announce('turn.reserved');
  }

  /** Saves the use so far, so that a crash can't lose it, and throws if it has passed a limit. */
  follow(usage: TurnUsage): void {
    this.#readMeter();
    if (!this.#isWriteDue) {
      this.#isWriteDue = true;
      const save = () => {
        this.#isWriteDue = false;
        this.#update();
      };
      this.#run.core.ledger.write(save).catch((error) => reportFailure("Recording a turn's use", error));
    }
    this.requireWithinLimits(usage);
    if (this.conversation.meter.toolCalls > this.#reservations * this.route.turnToolCalls) {
      this.#reserveAgain(usage);
    }
  }

  /** Or an agent that reports nothing could loop for an hour at the price of one turn. */
  #reserveAgain(usage: TurnUsage): void {
    const { started_at } = this.#charged;
    const room = roomOf(this.#run, started_at);
    const wanted = { tokens: this.route.turnTokens, cost_usd: this.route.turnCostUsd };
    this.#reservations++;
    for (const name of metered.filter((candidate) => usage[candidate] === undefined)) {
      const uncharged = this.#reserved[name] - this.#charged[name];
      const left = rounded(room[name] - uncharged);
      if (left <= 0) {
        throw limitHalt(this.#run, name, started_at, uncharged);
      }
      this.#reserved[name] += Math.min(wanted[name], left);
    }
  }

  /** Inside a write. `reply` is undefined if the turn was cut short. */
  settle(reply?: string): void {
    this.#reply =
      reply === undefined ? undefined : this.#run.secrets.mask(reply).slice(0, keptReplyLength).toWellFormed();
    this.#readMeter();
    this.#update();
    this.#announce('turn.settled');
  }

  /** Inside a write. A turn that met a quota costs only what was reported of it. */
  settleRefused(): void {
    this.#isRefused = true;
    this.settle();
  }

  requireWithinLimits(usage: TurnUsage): void {
    const { started_at } = this.#charged;
    const room = roomOf(this.#run, started_at);
    for (const name of metered) {
      const uncharged = (usage[name]?.amount ?? 0) - this.#charged[name];
      if (uncharged - room[name] > 1e-6) {
        throw limitHalt(this.#run, name, started_at, uncharged);
      }
    }
  }

  #readMeter(): void {
    const { usage, sessionCostUsd } = this.conversation.meter;
    this.#heard = { usage, sessionCostUsd };
  }

  #update(): void {
    const { usage, sessionCostUsd } = this.#heard;
    const { meter, model } = this.conversation;
    const isOver = this.#reply !== undefined;
    const [tokens, cost] = metered.map((name) =>
      amountToCharge(this.#isRefused ? 0 : this.#reserved[name], usage[name], isOver),
    ) as [Charge, Charge];
    const cacheReads = Math.min(usage.cacheReads ?? 0, largestAmount);
    const hasDoneNothing = this.#isRefused && meter.toolCalls === 0 && tokens.amount === 0 && cost.amount === 0;
    const before = this.#charged;
    this.#charged = {
      ...before,
      requests: hasDoneNothing ? 0 : 1,
      model,
      cache_reads: cacheReads,
      charged_reads: meter.countsCacheReads && tokens.basis === 'reported' ? cacheReads : 0,
      session_cost_usd: sessionCostUsd,
      tokens: Math.ceil(tokens.amount),
      tokens_basis: tokens.basis,
      cost_usd: cost.amount,
      cost_usd_basis: cost.basis,
      reply: this.#reply ?? null,
    };
    updateTurn(this.#run.core, this.#charged);
    this.#charge(before);
  }

  #charge(before?: TurnCharge): void {
    const { core, occurrence, binding } = this.#run;
    for (const name of agentLimits) {
      charge(core, occurrence.task_id, name, this.#charged[name] - (before?.[name] ?? 0));
    }
    countUse(core, spenderOf(core, occurrence, binding.daily_cap !== undefined), this.#charged, before);
  }

  #announce(type: string): void {
    const { task_id, attempt_id, tokens, tokens_basis, cost_usd, cost_usd_basis } = this.#charged;
    const data = { attempt_id, tokens, tokens_basis, cost_usd, cost_usd_basis };
    recordEvent(this.#run.core, type, { task_id, occurrence_id: this.#run.occurrence.id }, data);
  }
}

/** Only a turn that ran to its end can cost less than was reserved: of any other, the report is incomplete. */
function amountToCharge(reserved: number, measure: Measure | undefined, isOver: boolean): Charge {
  const isUsable = measure !== undefined && (isOver || measure.amount >= reserved);
  const basis: UsageBasis = isUsable ? measure.basis : 'unknown';
  return { amount: isUsable ? Math.min(measure.amount, largestAmount) : reserved, basis };
}

function roomToday(run: Run, at: number): Amounts {
  const cap = run.binding.daily_cap;
  return remaining(cap ?? {}, cap ? dailyUse(run.core, spenderOf(run.core, run.occurrence, true), at) : {});
}

function roomOf(run: Run, at: number): Amounts {
  const { limits, charges } = run.allowance();
  const [ofTask, today] = [remaining(limits, charges), roomToday(run, at)];
  const least = (name: AgentLimit) => Math.min(ofTask[name], today[name]);
  return { requests: least('requests'), tokens: least('tokens'), cost_usd: least('cost_usd') };
}

function limitHalt(run: Run, name: AgentLimit, at: number, uncharged = 0): Halt {
  const { limits, charges } = run.allowance();
  if (roomToday(run, at)[name] < remaining(limits, charges)[name]) {
    const cap = `${name}=${run.binding.daily_cap?.[name]}`;
    return Halt.for('limit', `The daily cap of ${cap} is used up. The run can be continued tomorrow.`);
  }
  const total = { [name]: (charges[name] ?? 0) + uncharged };
  return new Halt(atLimit(agentLimitSpent(name, limits, total)));
}
