import type { SessionUpdate } from '@agentclientprotocol/sdk';

export interface Measure {
  amount: number;
  basis: 'reported' | 'estimated';
}

/** What is known of a turn's use. Whatever is left out is unknown. */
export interface TurnUsage {
  tokens?: Measure;
  cost_usd?: Measure;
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

  /** `sessionCostUsd` is the running cost that the agent last reported for this session. */
  constructor(public sessionCostUsd = 0) {}

  get usage(): TurnUsage {
    const estimate = this.#earlierContexts + this.#contextNow;
    const estimated: Measure | undefined = estimate > 0 ? { amount: estimate, basis: 'estimated' } : undefined;
    return {
      tokens: this.#reportedTokens ? { amount: this.#reportedTokens, basis: 'reported' } : estimated,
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
  }

  add(update: SessionUpdate): void {
    if (update.sessionUpdate === 'tool_call') {
      this.toolCalls++;
      // A tool call means one more request to the model, which reads the whole context again.
      this.#earlierContexts += this.#contextNow;
      this.#contextNow = 0;
    } else if (update.sessionUpdate === 'usage_update') {
      this.#contextNow = Math.max(this.#contextNow, update.used);
      if (update.cost?.currency === 'USD' && update.cost.amount >= 0) {
        this.#addCost(update.cost.amount);
      }
    }
  }

  reportTotal(tokens: unknown): void {
    if (typeof tokens === 'number' && Number.isSafeInteger(tokens) && tokens > 0) {
      this.#reportedTokens = tokens;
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
