import type Database from 'better-sqlite3';
import { failingSource } from '../../core/inbox/notifications.js';

export interface ScheduleFacts {
  name: string;
  is_active: number;
  /** Paused by sal, after a restore or for a fault of its record or timing. */
  is_stopped: number;
  /** Whether the run that holds it has failed, which `failures` counts only once it is resolved. */
  is_held_by_failure: number;
  /** The run that needs a person before another can begin. */
  held_by: string | null;
  last_id: string | null;
  last_duration_ms: number | null;
  last_success_at: number | null;
  failures: number;
  failure_reason: string | null;
  expect_ms: number | null;
  expected_since: number | null;
}

export interface LedgerFacts {
  schedules: ScheduleFacts[];
  areNotificationsFailing: boolean;
  areBackupsFailing: boolean;
}

export const backupFailureSource = 'backup:failing';

/** `held` says in SQL what `needsPerson` says of one run. The two must agree. */
const selectSchedules = `
  WITH held AS MATERIALIZED (
    SELECT lineage_id, max(run.id) AS id, max(run.state = 'failed') AS has_failed
    FROM occurrences AS run INDEXED BY one_unresolved_occurrence JOIN definitions ON definitions.id = run.definition_id
    WHERE run.definition_id IS NOT NULL AND run.resolved_at IS NULL
      AND (run.reason = 'outcome_unknown'
           OR run.state IN ('failed', 'blocked', 'waiting') AND run.reason NOT IN ('retry', 'quota')
              AND NOT (run.state = 'failed' AND run.reason = 'interrupted'))
    GROUP BY lineage_id)
  SELECT name, status = 'active' AS is_active, held.id AS held_by, last_id, last_duration_ms, last_success_at,
         failures, failure_reason, expect_ms, expected_since, coalesce(has_failed, 0) AS is_held_by_failure,
         iif(status = 'active', 0,
             EXISTS (SELECT 1 FROM meta WHERE meta.name = 'paused_by_restore:' || definitions.id)
             OR EXISTS (SELECT 1 FROM inbox WHERE state <> 'resolved'
                        AND source_key IN ('damaged:' || lineages.id, 'timing:' || lineages.id))) AS is_stopped
  FROM definitions
  JOIN lineages ON lineages.id = definitions.lineage_id
  LEFT JOIN held ON held.lineage_id = definitions.lineage_id
  WHERE status <> 'cancelled' ORDER BY name`;

export function readFacts(database: Database.Database): LedgerFacts {
  const isOpen = database.prepare(`SELECT 1 FROM inbox WHERE source_key = ? AND state <> 'resolved'`);
  // One failed try is often a passing fault of the network.
  const isRetrying = database.prepare('SELECT 1 FROM notifications WHERE failures > 1 LIMIT 1').get();
  return {
    schedules: database.prepare<[], ScheduleFacts>(selectSchedules).all(),
    areNotificationsFailing: Boolean(isRetrying ?? isOpen.get(failingSource)),
    areBackupsFailing: isOpen.get(backupFailureSource) !== undefined,
  };
}
