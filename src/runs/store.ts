import { notFound, SalError } from '../base/errors.js';
import type { Core } from '../core/core.js';
import { stored } from '../core/stored-json.js';
import type { Occurrence, OccurrenceState } from '../protocol/records.js';

type JsonField = 'locks' | 'result' | 'outputs' | 'exception' | 'failure';

export type OccurrenceRow = Omit<Occurrence, JsonField> & Record<JsonField, string | null>;

/** An occurrence that has its task and job. */
export type Admitted = Occurrence & { task_id: string; job_id: string };

/** An event is searched for the result's digest as text, so that a damaged one can't make the run unreadable. */
const appliedAt = `CASE WHEN result_artifact IS NOT NULL THEN (
  SELECT max(at) FROM events
  WHERE events.task_id = occurrences.task_id AND type = 'result.applied' AND instr(data, result_artifact)) END`;

export const occurrenceColumns = `
  id, key, name, state, reason, message, root, session_id, task_id, job_id, definition_id, retry_of,
  reply_to, locks, priority, wake_at, result, outputs,
  exception, failure, created_at, started_at, ended_at, resolved_at,
  (SELECT total(runtime_ms) FROM attempts WHERE occurrence_id = occurrences.id) AS runtime_ms,
  ${appliedAt} AS applied_at`;

export const selectOccurrences = `SELECT ${occurrenceColumns} FROM occurrences`;

/** A condition on occurrences, with a schedule's lineage as its parameter. */
export const ofLineage = 'definition_id IN (SELECT id FROM definitions WHERE lineage_id = ?)';

export function alreadyResolved({ id, state }: Occurrence): SalError {
  return new SalError('conflict', `${id} has already ended as ${state}.`, `\`sal retry ${id}\` runs it afresh.`);
}

function findBy({ ledger }: Core, column: 'id' | 'task_id' | 'retry_of', value: string): Occurrence | undefined {
  const row = ledger.get<OccurrenceRow>(`${selectOccurrences} WHERE ${column} = ?`, value);
  return row && toOccurrence(row);
}

export function findOccurrence(core: Core, id: string): Occurrence | undefined {
  return findBy(core, 'id', id);
}

export function getOccurrence(core: Core, id: string): Occurrence {
  const occurrence = findOccurrence(core, id);
  if (!occurrence) {
    throw unknownOccurrence(id);
  }
  return occurrence;
}

/** What was given is often the id of a job or a task, and the hint allows for that. */
export function unknownOccurrence(given: string, suggestion?: string): SalError {
  const group = { job_: 'jobs', tsk_: 'tasks', inb_: 'inbox' }[given.slice(0, 4)];
  const hint = group
    ? `An occurrence's id begins with occ_. \`sal ${group} inspect\` shows the one that goes with this id.`
    : "A run is named by its id or the start of it, by its schedule's name, or as `last`. See `sal runs`.";
  return notFound('occurrence', given, suggestion ?? hint);
}

/** The run that `sal retry` made of this one. */
export function successorOf(core: Core, id: string): Occurrence | undefined {
  return findBy(core, 'retry_of', id);
}

export function occurrenceOfTask(core: Core, taskId: string): Admitted | undefined {
  return findBy(core, 'task_id', taskId) as Admitted | undefined;
}

export function isAdmitted(occurrence: Occurrence): occurrence is Admitted {
  return occurrence.job_id !== null;
}

export function requireAdmitted(occurrence: Occurrence): Admitted {
  if (!isAdmitted(occurrence)) {
    throw new SalError('conflict', `${occurrence.id} is ${occurrence.state}, and has not been given a task.`);
  }
  return occurrence;
}

/** Oldest first. */
export function unresolvedIn({ ledger }: Core, state: OccurrenceState): Occurrence[] {
  const sql = `${selectOccurrences} WHERE resolved_at IS NULL AND state = ? ORDER BY seq`;
  return ledger.all<OccurrenceRow>(sql, state).map(toOccurrence);
}

export function toOccurrence(row: OccurrenceRow): Occurrence {
  return {
    ...row,
    locks: stored.texts(row.locks) ?? [],
    result: stored.result(row.result) ?? null,
    outputs: stored.outputs(row.outputs) ?? null,
    exception: stored.exception(row.exception) ?? null,
    failure: stored.failure(row.failure) ?? null,
  };
}
