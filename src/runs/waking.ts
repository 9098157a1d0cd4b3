import type { Core } from '../core/core.js';
import { Deadlines, type Timetable } from '../core/deadlines.js';
import { longestRetryDelayMs } from '../protocol/plan-times.js';
import { apply } from './life/apply.js';
import { forgetRefusals } from './spent-routes.js';

/**
 * The runs that wait for a time. A retry or jitter never waits over a day, and a wait for a quota never begins in the
 * future, so such a time shows that the clock has gone back, and its run is woken at once.
 */
export function wakeTimes(core: Core): Timetable {
  const sql = `SELECT id, 0 AS at FROM occurrences
               WHERE wake_at > :now + :day AND iif(reason IS 'quota', quota_since > :now, reason = 'retry' OR definition_id IS NOT NULL)
               UNION ALL SELECT * FROM (
                 SELECT id, wake_at FROM occurrences WHERE wake_at IS NOT NULL ORDER BY wake_at LIMIT 1)
               LIMIT 1`;
  return {
    doing: 'Waking a run',
    soonest: () => core.ledger.get(sql, { now: core.clock.now(), day: longestRetryDelayMs }),
    act: (id) => apply(core, id, { type: 'woken' }),
  };
}

/** Inside a write: a turn has gone through, so the runs that wait for the same route and model need wait no longer. */
export function quotaIsBack(core: Core, route: string, model: string | null): void {
  forgetRefusals(core, route);
  const waiting = core.ledger.all<{ id: string }>(
    `SELECT run.id FROM occurrences AS run INDEXED BY occurrences_by_waking JOIN jobs ON jobs.id = run.job_id
     WHERE wake_at IS NOT NULL AND reason = 'quota' AND iif(json_valid(binding), binding ->> '$.agent.name', NULL) = ?
       AND coalesce((SELECT model FROM agent_turns WHERE task_id = run.task_id ORDER BY seq DESC), ?) IS ?`,
    route,
    model,
    model,
  );
  for (const { id } of waiting) {
    apply(core, id, { type: 'woken' });
  }
}

export function waking(core: Core): Deadlines {
  const deadlines = new Deadlines(core, wakeTimes(core));
  core.signals.on('occurrence', ({ wake_at }) => wake_at !== null && deadlines.arm());
  return deadlines;
}
