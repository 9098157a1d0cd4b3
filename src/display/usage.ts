import type { AgentUsage, Task } from '../protocol/records.js';

/** What an agent has used of a task's limits, as fields. Empty until it has taken a turn. */
export function usageFields({ usage, charges, limits }: Task): Record<string, string> {
  if (!usage) {
    return {};
  }
  return {
    Requests: `${charges.requests} of ${limits.requests}`,
    Tokens: describe(usage.tokens, limits.tokens, (count) => count.toLocaleString('en-US')),
    Cost: describe(usage.cost_usd, limits.cost_usd, (usd) => `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`),
  };
}

function describe(parts: AgentUsage['tokens'], limit: number | undefined, spell: (amount: number) => string): string {
  const { reported, estimated, unknown } = parts;
  const total = `${spell(reported + estimated + unknown)}${limit === undefined ? '' : ` of ${spell(limit)}`}`;
  return `${total}: ${spell(reported)} reported, ${spell(estimated)} estimated, ${spell(unknown)} unknown`;
}
