import type { Charges } from '../protocol/records.js';

export const agentLimits = ['requests', 'tokens', 'cost_usd'] as const;

export type AgentLimit = (typeof agentLimits)[number];
export type Amounts = Record<AgentLimit, number>;

/** To a millionth, so that ten charges of 0.1 reach a limit of 1. */
export function rounded(amount: number): number {
  return Math.round(amount * 1e6) / 1e6;
}

/** What is left of each limit. It is negative once one is overrun, and infinite where there is none. */
export function remaining(limits: Partial<Amounts>, charges: Charges): Amounts {
  const left = (name: AgentLimit) => rounded((limits[name] ?? Number.POSITIVE_INFINITY) - (charges[name] ?? 0));
  return { requests: left('requests'), tokens: left('tokens'), cost_usd: left('cost_usd') };
}

/** The limit that leaves no room for another turn, if one does. */
export function turnsSpent(limits: Partial<Amounts>, charges: Charges, holder?: string) {
  const left = remaining(limits, charges);
  const name = agentLimits.find((candidate) => left[candidate] <= 0);
  return name && agentLimitSpent(name, limits, charges, holder);
}

export function agentLimitSpent(name: AgentLimit, limits: Partial<Amounts>, charges: Charges, holder = 'task') {
  const used = rounded(charges[name] ?? 0);
  const message = `The ${holder}'s limit on ${name} is ${limits[name]}, and it has been charged ${used}.`;
  return { message, extension: `${name}=${2 * used}` };
}
