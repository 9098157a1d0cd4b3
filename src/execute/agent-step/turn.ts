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
import { addDailyUse, capScope, dailyUse } from '../../runs/daily-use.js';
import { Halt } from '../../runs/halt.js';
import { atLimit } from '../../runs/life/outcomes.js';
import { insertTurn, type Turn, updateTurn } from '../../runs/turns.js';
import type { Conversation, TurnEnd } from '../agents/conversation.js';
import type { Measure, TurnUsage, UsageMeter } from '../agents/usage-meter.js';
import type { LiveAttempt } from '../live-attempt.js';
import type { Run } from '../run.js';

const metered = ['tokens', 'cost_usd'] as const;
const keptReplyLength = 4096;
/** An absurd report is still charged in full against any limit, and stays a number that the ledger can hold. */
const largestAmount = 1e12;

/** One prompt, paid for: reserved before it is sent, raised as the agent reports, and settled when it ends. */
export async function takeTurn(attempt: LiveAttempt, route: AgentRoute, conversation: Conversation, prompt: string) {
  const { run } = attempt;
  const account = await run.core.ledger.write(() => new TurnAccount(attempt, route, conversation));
  let end: TurnEnd | undefined;
  try {
    end = await conversation.prompt(prompt, (usage) => account.follow(usage));
  } finally {
    await run.core.ledger.write(() => account.settle(end?.reply));
  }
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
  #charged: Turn;
  /** A copy, because the meter may have begun the next turn by the time that a late report is saved. */
  #heard: Pick<UsageMeter, 'usage' | 'sessionCostUsd'> = { usage: {}, sessionCostUsd: 0 };
  /** Set once the turn has run to its end. */
  #reply: string | undefined;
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
      reply: null,
      started_at: core.clock.now(),
    });
    this.#charged = { ...this.#reserved };
    this.#charge({ requests: 1, tokens: this.#reserved.tokens, cost_usd: this.#reserved.cost_usd });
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
    this.#reply = reply === undefined ? undefined : this.#run.secrets.mask(reply).slice(-keptReplyLength);
    this.#readMeter();
    this.#update();
    this.#announce('turn.settled');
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
    const isOver = this.#reply !== undefined;
    const tokens = amountToCharge(this.#reserved.tokens, usage.tokens, isOver);
    const cost = amountToCharge(this.#reserved.cost_usd, usage.cost_usd, isOver);
    const before = this.#charged;
    this.#charged = {
      ...before,
      session_cost_usd: sessionCostUsd,
      tokens: Math.ceil(tokens.amount),
      tokens_basis: tokens.basis,
      cost_usd: cost.amount,
      cost_usd_basis: cost.basis,
      reply: this.#reply ?? null,
    };
    updateTurn(this.#run.core, this.#charged);
    this.#charge({
      requests: 0,
      tokens: this.#charged.tokens - before.tokens,
      cost_usd: cost.amount - before.cost_usd,
    });
  }

  #charge(amounts: Amounts): void {
    const { core, occurrence, binding } = this.#run;
    for (const name of agentLimits) {
      charge(core, occurrence.task_id, name, amounts[name]);
    }
    if (binding.daily_cap) {
      addDailyUse(core, capScope(core, occurrence), this.#charged.started_at, amounts);
    }
  }

  #announce(type: string): void {
    const { task_id, attempt_id, tokens, tokens_basis, cost_usd, cost_usd_basis } = this.#charged;
    const data = { attempt_id, tokens, tokens_basis, cost_usd, cost_usd_basis };
    recordEvent(this.#run.core, type, { task_id, occurrence_id: this.#run.occurrence.id }, data);
  }
}

/** Only a turn that ran to its end can cost less than was reserved: of any other, the report is incomplete. */
function amountToCharge(reserved: number, measure: Measure | undefined, isOver: boolean) {
  const isUsable = measure !== undefined && (isOver || measure.amount >= reserved);
  const basis: UsageBasis = isUsable ? measure.basis : 'unknown';
  return { amount: isUsable ? Math.min(measure.amount, largestAmount) : reserved, basis };
}

function roomToday(run: Run, at: number): Amounts {
  const cap = run.binding.daily_cap;
  return remaining(cap ?? {}, cap ? dailyUse(run.core, capScope(run.core, run.occurrence), at) : {});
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
