import { formatDuration } from '../base/quantities.js';
import { ControlGroup } from '../executors/control-group.js';
import type { Plan } from '../protocol/plan.js';
import { totalDelayMs } from '../protocol/retry-delays.js';

const approximate =
  'The memory limit is approximate here: processes are sampled, so a sudden peak can pass it. It is exact under systemd with cgroup v2 (`sal host install`).';

/** Where a plan's limits won't work as its author is likely to think. */
export function limitWarnings({ steps, limits }: Plan): string[] {
  const isCutShort = ({ retry }: Plan['steps'][number]) => retry && totalDelayMs(retry) >= limits.runtime_ms;
  const limit = formatDuration(limits.runtime_ms);
  const isSampled = limits.memory !== undefined && !ControlGroup.canLimitMemory;
  const ofRetries = steps
    .filter(isCutShort)
    .map(
      ({ key }) =>
        `The delays between the attempts of step "${key}" count against the time limit of ${limit}, which ends them early. Raise it with --timeout.`,
    );
  return isSampled ? [...ofRetries, approximate] : ofRetries;
}
