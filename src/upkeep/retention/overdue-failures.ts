import type { Settings } from '../../core/settings/schema.js';

export type FailureLimits = Pick<Settings['retention'], 'closeFailedAfterMs' | 'closeFailedOverBytes'>;

/** A single run that has failed and is unresolved. `bytes` is the size of its root. */
export interface Failure {
  id: string;
  ended_at: number;
  bytes: number;
}

/** The failures that are past a limit, each with that limit's name. */
export function overdueFailures<Run extends Failure>(newestFirst: Run[], limits: FailureLimits, now: number) {
  const { closeFailedAfterMs = Infinity, closeFailedOverBytes = Infinity } = limits;
  const overdue: (Run & { limit: keyof FailureLimits })[] = [];
  let bytes = 0;
  for (const [index, failure] of newestFirst.entries()) {
    bytes += failure.bytes;
    // Closing a run without a root frees nothing, and somebody is probably about to look at the latest failure.
    const isTooLarge = bytes > closeFailedOverBytes && failure.bytes > 0 && index > 0;
    if (now - failure.ended_at >= closeFailedAfterMs) {
      overdue.push({ ...failure, limit: 'closeFailedAfterMs' });
    } else if (isTooLarge) {
      overdue.push({ ...failure, limit: 'closeFailedOverBytes' });
    }
  }
  return overdue;
}
