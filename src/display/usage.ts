import { printableLines } from '../base/printable.js';
import { formatBytes, formatDuration } from '../base/quantities.js';
import type { AgentUsage, Task } from '../protocol/records.js';

/** What an agent has used of a task's limits, as fields. Empty until it has taken a turn. */
export function usageFields({ usage, charges, limits }: Task): Record<string, string | undefined> {
  if (!usage) {
    return {};
  }
  return {
    Model: usage.models?.join(', ') || undefined,
    Requests: `${charges.requests} of ${limits.requests}`,
    Tokens: describe(usage.tokens, limits.tokens, spellCount),
    'Cache reads': usage.cache_reads ? spellCount(usage.cache_reads) : undefined,
    Cost: describe(usage.cost_usd, limits.cost_usd, spellCost),
  };
}

export function spellCount(count: number): string {
  return count.toLocaleString('en-US');
}

export function spellCost(usd: number): string {
  return `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`;
}

export function describeAnswer(answer?: string | null): string {
  return quoted("The agent's answer", answer);
}

/** Indented, so that none of its lines can pass for sal's own. */
export function quoted(heading: string, text?: string | null): string {
  return text ? `${heading}:\n${printableLines(text.trim()).replace(/^(?=.)/gm, '  ')}` : '';
}

function describe(parts: AgentUsage['tokens'], limit: number | undefined, spell: (amount: number) => string): string {
  const { reported, estimated, unknown } = parts;
  const total = `${spell(reported + estimated + unknown)}${limit === undefined ? '' : ` of ${spell(limit)}`}`;
  return `${total}: ${spell(reported)} reported, ${spell(estimated)} estimated, ${spell(unknown)} unknown`;
}

/** What the processes of a task's attempts used, where that was measured. */
export function resourceFields({ attempts, limits }: Task) {
  const measured = attempts.filter(({ measured_by }) => measured_by);
  const caveat = measured.some(({ measured_by }) => measured_by === 'sampled') ? ' (approximate: sampled)' : '';
  const peak = formatBytes(Math.max(0, ...measured.map(({ peak_memory }) => peak_memory ?? 0)));
  const cpuMs = measured.reduce((sum, { cpu_ms }) => sum + (cpu_ms ?? 0), 0);
  const ofLimit = limits.memory ? ` of ${formatBytes(limits.memory)}` : '';
  return measured.length === 0
    ? {}
    : { 'Peak memory': `${peak}${ofLimit}${caveat}`, 'CPU time': `${formatDuration(cpuMs)}${caveat}` };
}
