import type { Core } from '../../core/core.js';
import type { Occurrence } from '../../protocol/records.js';
import { effectOf } from '../effects.js';
import { unknownOccurrence } from '../store.js';
import type { RunFacts, Status } from './states.js';

type Flag = 'resolved' | 'closes' | 'closes_interrupted' | 'holds_locks' | 'has_result' | 'has_approval' | 'has_effect';

interface FactsRow
  extends Pick<Occurrence, 'state' | 'reason' | 'message' | 'task_id' | 'wake_at'>,
    Record<Flag, number | null> {
  definition_id: string | null;
  retries: number;
  quota_since: number | null;
  attempt_id: string | null;
  kind: NonNullable<RunFacts['attempt']>['kind'];
  step_key: string | null;
}

const selectFacts = `
  SELECT run.state, run.reason, run.message, run.task_id, run.definition_id, run.wake_at, run.retries,
         run.quota_since,
         iif(run.locks IS NULL, NULL, EXISTS (SELECT 1 FROM held_locks WHERE occurrence_id = run.id)) AS holds_locks,
         run.resolved_at IS NOT NULL AS resolved,
         run.result IS NOT NULL AS has_result,
         attempts.id AS attempt_id, attempts.kind, attempts.step_key,
         run.reason IS 'approval' AND EXISTS (
           SELECT 1 FROM approvals WHERE occurrence_id = run.id AND state = 'pending') AS has_approval,
         EXISTS (SELECT 1 FROM effects WHERE occurrence_id = run.id) AS has_effect,
         (SELECT iif(json_valid(template), template ->> 'on_failure', NULL) IS 'close'
                 OR EXISTS (SELECT 1 FROM reservations WHERE occurrence_id = run.id AND is_test)
          FROM definitions WHERE id = run.definition_id) AS closes,
         (SELECT iif(json_valid(template), template ->> 'on_interrupt', NULL) IS 'close'
          FROM definitions WHERE id = run.definition_id) AS closes_interrupted
  FROM occurrences AS run
  LEFT JOIN attempts ON attempts.occurrence_id = run.id AND attempts.state = 'dispatched'
  WHERE run.id = ?`;

export function readFacts(core: Core, id: string): RunFacts & Pick<Occurrence, 'id' | 'task_id'> {
  const row = core.ledger.get<FactsRow>(selectFacts, id);
  if (!row) {
    throw unknownOccurrence(id);
  }
  const { state, reason, message, task_id, attempt_id, kind, step_key } = row;
  return {
    id,
    task_id,
    // Only `enter` writes these columns, and it writes a `Status`.
    status: { state, reason, message, resolved: row.resolved === 1, wakeAt: row.wake_at } as Status,
    isAdmitted: task_id !== null,
    isScheduled: row.definition_id !== null,
    closesFailures: row.closes === 1,
    closesInterruptions: row.closes_interrupted === 1,
    locks: row.holds_locks === null ? 'none' : row.holds_locks === 1 ? 'held' : 'wanted',
    retries: row.retries,
    quotaSince: row.quota_since,
    hasResult: row.has_result === 1,
    hasPendingApproval: row.has_approval === 1,
    attempt: attempt_id === null ? null : { id: attempt_id, kind, step_key },
    effect: (row.has_effect === 1 && effectOf(core, id)) || null,
  };
}
