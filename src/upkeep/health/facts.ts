import type Database from 'better-sqlite3';
import { failingSource } from '../../core/inbox/notifications.js';

export interface ScheduleFacts {
  name: string;
  is_active: number;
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

/** The condition on a holder is `needsPerson`. */
const selectSchedules = `
  WITH held AS MATERIALIZED (
    SELECT lineage_id, max(run.id) AS id
    FROM occurrences AS run INDEXED BY one_unresolved_occurrence JOIN definitions ON definitions.id = run.definition_id
    WHERE run.definition_id IS NOT NULL AND run.resolved_at IS NULL
      AND (run.reason = 'outcome_unknown'
           OR run.state IN ('failed', 'blocked', 'waiting') AND run.reason <> 'retry'
              AND NOT (run.state = 'failed' AND run.reason = 'interrupted'))
    GROUP BY lineage_id)
  SELECT name, status = 'active' AS is_active, held.id AS held_by, last_id, last_duration_ms, last_success_at,
         failures, failure_reason, expect_ms, expected_since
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
