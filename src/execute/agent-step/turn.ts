import { reportFailure } from '../../core/report.js';
import type { UsageBasis } from '../../protocol/records.js';
import { type AgentLimit, type Amounts, agentLimits, rounded } from '../../runs/agent-limits.js';
import { countUse, type Spender } from '../../runs/daily-use.js';
import type { Halt } from '../../runs/halt.js';
import type { Turn } from '../../runs/turns.js';
import { quotaIsBack } from '../../runs/waking.js';
import type { Conversation, TurnEnd } from '../agents/conversation.js';
import { AgentFailure } from '../agents/failure.js';
import type { Measure, TurnUsage, UsageMeter } from '../agents/usage-meter.js';
import type { Employer } from './employer.js';

const metered = ['tokens', 'cost_usd'] as const;
const keptReplyLength = 64 * 1024;
/** An absurd report is still charged in full against any limit, and stays a number that the ledger can hold. */
const largestAmount = 1e12;

type TakenTurn = Omit<Turn, 'seq' | 'task_id' | 'attempt_id' | 'step_key'> & { requests: number };

/** The limits that turns are held against, and where their charges are kept. */
export interface Payer {
  spender: Spender;
  /** Whether a turn that has passed a limit is stopped only at its next tool call, so that a last answer is kept. */
  keepsLastAnswer?: boolean;
  /** What is left of each limit, for a turn that began `at`. */
  room(at: number): Amounts;
  limitHalt(name: AgentLimit, at: number, uncharged?: number): Halt;
  /** What saves one turn, inside a write, each time that its charges change. */
  newRecord(): (turn: TakenTurn, added: Amounts) => void;
}

interface Charge {
  amount: number;
  basis: UsageBasis;
}

/** One prompt, paid for: reserved before it is sent, raised as the agent reports, and settled when it ends. */
export async function takeTurn(employer: Employer, conversation: Conversation, prompt: string) {
  const { core, route, payer } = employer;
  const account = await core.ledger.write(() => new TurnAccount(employer, conversation));
  let end: TurnEnd;
  try {
    end = await conversation.prompt(prompt, (usage) => account.follow(usage));
  } catch (error) {
    const isRefused = error instanceof AgentFailure && error.reason === 'agent_quota';
    await core.ledger.write(() => (isRefused ? account.settleRefused() : account.settle()));
    throw error;
  }
  await core.ledger.write(() => {
    account.settle(end.reply);
    quotaIsBack(core, route.name, conversation.model);
  });
  if (!payer.keepsLastAnswer) {
    account.requireWithinLimits(conversation.meter.usage);
  }
  return end;
}

/** Refuses unless every limit has something left. Returns how much. */
export function requireRoomForTurn(payer: Payer, at: number): Amounts {
  const room = payer.room(at);
  const spent = agentLimits.find((name) => room[name] <= 0);
  if (spent) {
    throw payer.limitHalt(spent, at);
  }
  return room;
}

class TurnAccount {
  readonly #save: ReturnType<Payer['newRecord']>;
  readonly #reserved: TakenTurn;
  #toolCalls = 0;
  #reservations = 1;
  /** As the ledger has it. */
  #charged: TakenTurn;
  /** A copy, because the meter may have begun the next turn by the time that a late report is saved. */
  #heard: Pick<UsageMeter, 'usage' | 'sessionCostUsd'> = { usage: {}, sessionCostUsd: 0 };
  /** Set once the turn has run to its end. */
  #reply: string | undefined;
  #isRefused = false;
  #isWriteDue = false;

  /** Inside a write. */
  constructor(
    private readonly employer: Employer,
    private readonly conversation: Conversation,
  ) {
    const { core, route, payer } = employer;
    employer.requireGrant();
    const room = requireRoomForTurn(payer, core.clock.now());
    this.#save = payer.newRecord();
    this.#reserved = {
      requests: 1,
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
    };
    this.#charged = { ...this.#reserved };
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
      this.employer.core.ledger.write(save).catch((error) => reportFailure("Recording a turn's use", error));
    }
    const { toolCalls } = this.conversation.meter;
    if (!this.employer.payer.keepsLastAnswer || toolCalls > this.#toolCalls) {
      this.requireWithinLimits(usage);
    }
    this.#toolCalls = toolCalls;
    if (toolCalls > this.#reservations * this.employer.route.turnToolCalls) {
      this.#reserveAgain(usage);
    }
  }

  /** Renews a long turn's reservation, or an agent that reports nothing could loop for an hour at the price of one turn. */
  #reserveAgain(usage: TurnUsage): void {
    const { started_at } = this.#charged;
    const { payer, route } = this.employer;
    const room = payer.room(started_at);
    const wanted = { tokens: route.turnTokens, cost_usd: route.turnCostUsd };
    this.#reservations++;
    for (const name of metered.filter((candidate) => usage[candidate] === undefined)) {
      const uncharged = this.#reserved[name] - this.#charged[name];
      const left = rounded(room[name] - uncharged);
      if (left <= 0) {
        throw payer.limitHalt(name, started_at, uncharged);
      }
      this.#reserved[name] += Math.min(wanted[name], left);
    }
  }

  /** Inside a write. `reply` is undefined if the turn was cut short. */
  settle(reply?: string): void {
    this.#reply =
      reply === undefined ? undefined : this.employer.secrets.mask(reply).slice(0, keptReplyLength).toWellFormed();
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
    const { payer } = this.employer;
    const room = payer.room(started_at);
    for (const name of metered) {
      const uncharged = (usage[name]?.amount ?? 0) - this.#charged[name];
      if (uncharged - room[name] > 1e-6) {
        throw payer.limitHalt(name, started_at, uncharged);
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
    this.#charge(before);
  }

  #charge(before?: TakenTurn): void {
    const added = (name: AgentLimit) => this.#charged[name] - (before?.[name] ?? 0);
    this.#save(this.#charged, { requests: added('requests'), tokens: added('tokens'), cost_usd: added('cost_usd') });
    countUse(this.employer.core, this.employer.payer.spender, this.#charged, before);
  }

  #announce(type: string): void {
    const { tokens, tokens_basis, cost_usd, cost_usd_basis } = this.#charged;
    this.employer.recordEvent(type, { tokens, tokens_basis, cost_usd, cost_usd_basis });
  }
}

/** Only a turn that ran to its end can cost less than was reserved: of any other, the report is incomplete. */
function amountToCharge(reserved: number, measure: Measure | undefined, isOver: boolean): Charge {
  const isUsable = measure !== undefined && (isOver || measure.amount >= reserved);
  const basis: UsageBasis = isUsable ? measure.basis : 'unknown';
  return { amount: isUsable ? Math.min(measure.amount, largestAmount) : reserved, basis };
}
