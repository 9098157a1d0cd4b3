// How a schedule's runs have been going, which outlives them. A test is no part of it. All here runs inside a write.

import { formatCount } from '../base/quantities.js';
import type { Core } from '../core/core.js';
import { type Attention, raiseAttention, settleAttention } from '../core/inbox/items.js';
import type { Occurrence } from '../protocol/records.js';

interface TrackRecord {
  id: string;
  failures: number;
  alerted_at: number | null;
}

function recordOf({ ledger }: Core, { id, definition_id }: Occurrence): TrackRecord | undefined {
  const sql = `SELECT id, failures, alerted_at FROM lineages
               WHERE id = (SELECT lineage_id FROM definitions WHERE id = ?)
                 AND NOT EXISTS (SELECT 1 FROM reservations WHERE occurrence_id = ? AND is_test)`;
  return definition_id === null ? undefined : ledger.get(sql, definition_id, id);
}

/** For a run that is resolved. One that was skipped says nothing, and one that was cancelled counts only if it had failed. */
export function noteOutcome(core: Core, occurrence: Occurrence): void {
  const { id, state, reason, failure, started_at, runtime_ms, resolved_at } = occurrence;
  const record = state !== 'skipped' && (state !== 'cancelled' || failure) ? recordOf(core, occurrence) : undefined;
  if (!record) {
    return;
  }
  const failed = state === 'failed' ? reason : (failure?.reason ?? null);
  const duration = state !== 'cancelled' && started_at !== null ? runtime_ms : null;
  core.ledger.run(
    `UPDATE lineages
     SET last_id = :id, last_duration_ms = coalesce(:duration, last_duration_ms), failure_reason = :failed,
         failures = iif(:failed IS NULL, 0, failures + 1), alerted_at = iif(:failed IS NULL, NULL, alerted_at)
     WHERE id = :lineage`,
    { id, duration, failed, lineage: record.id },
  );
  if (state === 'succeeded') {
    const sql = `UPDATE lineages
                 SET last_success_at = :at, is_overdue = 0, expected_since = iif(expected_since IS NULL, NULL, :at)
                 WHERE id = :lineage`;
    core.ledger.run(sql, { at: resolved_at, lineage: record.id });
    settleAttention(core, `overdue:${record.id}`);
  }
}

/**
 * Raises the item for a resolved run, before its outcome is noted. With `notify.cooldownMs`, a schedule's failures in a row
 * are sent once and then as reminders, and the end of them is sent even if routine results are not.
 */
export function raiseOutcome(core: Core, occurrence: Occurrence, attention: Attention): void {
  const { cooldownMs } = core.settings.current.notify;
  const record = cooldownMs === undefined ? undefined : recordOf(core, occurrence);
  const now = core.clock.now();
  if (record && cooldownMs && occurrence.state === 'failed') {
    const isQuiet = record.alerted_at !== null && Math.abs(now - record.alerted_at) < cooldownMs;
    const failures = record.failures + 1;
    const title = failures > 1 ? `${attention.title}, ${failures} times in a row` : attention.title;
    raiseAttention(core, { ...attention, title, isSent: !isQuiet });
    core.ledger.run('UPDATE lineages SET alerted_at = ? WHERE id = ?', isQuiet ? record.alerted_at : now, record.id);
  } else if (record && record.failures > 0 && occurrence.state !== 'succeeded_with_exception') {
    const title = `${occurrence.name}: recovered, after ${formatCount(record.failures, 'failure')}`;
    settleAttention(core, `failure:${occurrence.definition_id}`);
    raiseAttention(core, { ...attention, kind: 'recovered', title, isSent: true });
  } else {
    raiseAttention(core, attention);
  }
}
