import { formatDuration } from '../base/quantities.js';
import type { Plan } from '../protocol/plan.js';
import { totalDelayMs } from '../protocol/retry-delays.js';

/** Where a plan's limits won't work as its author is likely to think. */
export function limitWarnings({ steps, limits }: Plan): string[] {
  const isCutShort = ({ retry }: Plan['steps'][number]) => retry && totalDelayMs(retry) >= limits.runtime_ms;
  const limit = formatDuration(limits.runtime_ms);
  return steps
    .filter(isCutShort)
    .map(
      ({ key }) =>
        `The delays between the attempts of step "${key}" count against the time limit of ${limit}, which ends them early. Raise it with --timeout.`,
    );
}
