import type { Core } from '../core/core.js';
import { type EventOwner, recordRunEvent } from '../core/events.js';
import { stored } from '../core/stored-json.js';
import { charge } from '../drafts/tasks.js';
import type { KnownProcess } from '../executors/process-table.js';
import type { Attempt, Measured } from '../protocol/records.js';

export type NewAttempt = Pick<Attempt, 'id' | 'kind' | 'step_key' | 'log_offset'>;

export interface AttemptEnd {
  state: Exclude<Attempt['state'], 'dispatched'>;
  reason?: string | null;
  exit_code?: number | null;
}

export function attemptsOf({ ledger }: Core, occurrenceId: string): Attempt[] {
  return ledger.all<Attempt>(
    `SELECT id, occurrence_id, worker_id, kind, step_key, state, reason, exit_code, log_offset, runtime_ms,
            started_at, ended_at, reopened_at, peak_memory, cpu_ms, measured_by
     FROM attempts WHERE occurrence_id = ? ORDER BY seq`,
    occurrenceId,
  );
}

/** Whether an attempt is under way. An occurrence that waits in the middle of one goes on by itself. */
export function isMidAttempt({ ledger }: Core, occurrenceId: string): boolean {
  const sql = `SELECT 1 FROM attempts WHERE occurrence_id = ? AND state = 'dispatched'`;
  return ledger.get(sql, occurrenceId) !== undefined;
}

export function dispatchAttempt(core: Core, owner: EventOwner, { id, ...work }: NewAttempt): void {
  core.ledger.run(
    `INSERT INTO attempts (id, occurrence_id, worker_id, kind, step_key, state, log_offset, started_at)
     VALUES (?, ?, ?, ?, ?, 'dispatched', ?, ?)`,
    id,
    owner.id,
    core.workerId,
    work.kind,
    work.step_key,
    work.log_offset,
    core.clock.now(),
  );
  const data = { attempt_id: id, worker_id: core.workerId, kind: work.kind, step_key: work.step_key };
  recordRunEvent(core, 'attempt.dispatched', owner, data);
}

/** Brings an attempt's running time up to date, and charges its task with the difference. */
export function recordRuntime(core: Core, taskId: string, attemptId: string, runtimeMs: number): void {
  const sql = 'SELECT runtime_ms FROM attempts WHERE id = ?';
  const charged = core.ledger.get<{ runtime_ms: number }>(sql, attemptId)?.runtime_ms ?? 0;
  const more = Math.max(0, Math.ceil(runtimeMs) - charged);
  core.ledger.run('UPDATE attempts SET runtime_ms = runtime_ms + ? WHERE id = ?', more, attemptId);
  charge(core, taskId, 'runtime_ms', more);
}

export function recordMeasured({ ledger }: Core, id: string, measured: Measured): void {
  if (measured.measured_by !== null) {
    const sql =
      'UPDATE attempts SET peak_memory = :peak_memory, cpu_ms = :cpu_ms, measured_by = :measured_by WHERE id = :id';
    ledger.run(sql, { ...measured, id });
  }
}

export function recordProcesses({ ledger }: Core, attemptId: string, leaders: KnownProcess[]): void {
  ledger.run('UPDATE attempts SET processes = ? WHERE id = ?', JSON.stringify(leaders), attemptId);
}

export function processesOf({ ledger }: Core, attemptId: string): KnownProcess[] {
  const row = ledger.get<{ processes: string }>('SELECT processes FROM attempts WHERE id = ?', attemptId);
  return stored.processes(row?.processes ?? null) ?? [];
}

export function endAttempt(core: Core, owner: EventOwner, attemptId: string, end: AttemptEnd): void {
  const values = { reason: null, exit_code: null, ...end };
  const changed = core.ledger.run(
    `UPDATE attempts SET state = :state, reason = :reason, exit_code = :exit_code, ended_at = :now
     WHERE id = :attemptId AND state = 'dispatched'`,
    { ...values, now: core.clock.now(), attemptId },
  );
  if (changed > 0) {
    const data = { attempt_id: attemptId, reason: values.reason, exit_code: values.exit_code };
    recordRunEvent(core, `attempt.${end.state}`, owner, data);
  }
}
