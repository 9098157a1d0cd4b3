import type { Core } from '../core/core.js';
import { Deadlines, type Timetable } from '../core/deadlines.js';
import { longestRetryDelayMs } from '../protocol/plan-times.js';
import { apply } from './life/apply.js';

/**
 * The runs that wait for a time. If that of a retry or of jitter is further off than either can be, it was set by a clock
 * that has since gone back.
 */
export function wakeTimes(core: Core): Timetable {
  const sql = `SELECT id, 0 AS at FROM occurrences
               WHERE wake_at > ? AND (reason = 'retry' OR definition_id IS NOT NULL)
               UNION ALL SELECT * FROM (
                 SELECT id, wake_at FROM occurrences WHERE wake_at IS NOT NULL ORDER BY wake_at LIMIT 1)
               LIMIT 1`;
  return {
    doing: 'Waking a run',
    soonest: () => core.ledger.get(sql, core.clock.now() + longestRetryDelayMs),
    act: (id) => apply(core, id, { type: 'woken' }),
  };
}

export function waking(core: Core): Deadlines {
  const deadlines = new Deadlines(core, wakeTimes(core));
  core.signals.on('occurrence', ({ wake_at }) => wake_at !== null && deadlines.arm());
  return deadlines;
}
