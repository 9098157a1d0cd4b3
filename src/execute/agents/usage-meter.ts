import type { SessionUpdate } from '@agentclientprotocol/sdk';

export interface Measure {
  amount: number;
  basis: 'reported' | 'estimated';
}

/** What is known of a turn's use. Whatever is left out is unknown. */
export interface TurnUsage {
  tokens?: Measure;
  cost_usd?: Measure;
  /** Tokens read from the provider's cache. Whether `tokens` includes them is up to the route. */
  cacheReads?: number;
}

/** Works out each turn's use from what an agent reports: a total for the turn, its context size, a running cost. */
export class UsageMeter {
  /** In this turn. */
  toolCalls = 0;
  #costBeforeTurn = 0;
  #cost: number | undefined;
  #reportedTokens: number | undefined;
  #contextNow = 0;
  #earlierContexts = 0;
  #cacheReads = 0;
  #lastContext = 0;
  #contextGrowth = 0;
  /** The running cost that the agent last reported for this session. */
  sessionCostUsd = 0;

  constructor(readonly countsCacheReads = true) {}

  get usage(): TurnUsage {
    // Without cache reads only the growth counts, because what a context held before has been cached.
    const estimate = this.countsCacheReads ? this.#earlierContexts + this.#contextNow : this.#contextGrowth;
    const estimated: Measure | undefined = estimate > 0 ? { amount: estimate, basis: 'estimated' } : undefined;
    return {
      tokens: this.#reportedTokens === undefined ? estimated : { amount: this.#reportedTokens, basis: 'reported' },
      cacheReads: this.#cacheReads,
      cost_usd: this.#cost === undefined ? undefined : { amount: this.#cost, basis: 'reported' },
    };
  }

  beginTurn(): void {
    this.toolCalls = 0;
    this.#costBeforeTurn = this.sessionCostUsd;
    this.#cost = undefined;
    this.#reportedTokens = undefined;
    this.#contextNow = 0;
    this.#earlierContexts = 0;
    this.#cacheReads = 0;
    this.#contextGrowth = 0;
  }

  add(update: SessionUpdate): void {
    if (update.sessionUpdate === 'tool_call') {
      this.toolCalls++;
      // A tool call means one more request to the model, which reads the whole context again.
      this.#earlierContexts += this.#contextNow;
      this.#contextNow = 0;
    } else if (update.sessionUpdate === 'usage_update') {
      this.#contextNow = Math.max(this.#contextNow, update.used);
      this.#contextGrowth += Math.max(0, update.used - this.#lastContext);
      this.#lastContext = update.used;
      if (update.cost?.currency === 'USD' && update.cost.amount >= 0) {
        this.#addCost(update.cost.amount);
      }
    }
  }

  /** The `usage` of the answer to a prompt. Every agent's total includes its cache reads. */
  reportTotal(usage: unknown): void {
    const { totalTokens, cachedReadTokens } = Object(usage);
    if (isCount(totalTokens)) {
      this.#cacheReads = isCount(cachedReadTokens) ? Math.min(cachedReadTokens, totalTokens) : 0;
      this.#reportedTokens = totalTokens - (this.countsCacheReads ? 0 : this.#cacheReads);
    }
  }

  /** A running cost that falls has been started again from nothing. */
  #addCost(running: number): void {
    if (running < this.sessionCostUsd) {
      this.#costBeforeTurn -= this.sessionCostUsd;
    }
    this.sessionCostUsd = running;
    this.#cost = running - this.#costBeforeTurn;
  }
}

function isCount(value: unknown): value is number {
  return typeof value === 'number' && Number.isSafeInteger(value) && value > 0;
}
