import { join } from 'node:path';
import { notFound, SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import type { Core } from '../core/core.js';
import { recordEvent } from '../core/events.js';
import { readPage } from '../core/pages.js';
import { stored } from '../core/stored-json.js';
import type { Page } from '../protocol/method.js';
import type { Occurrence, OccurrenceState, RunResult } from '../protocol/records.js';
import type { CheckOutputs } from '../workspace/check-outputs.js';
import type { Seal } from '../workspace/seal.js';
import { updateAttention } from './life/attention.js';

export type OccurrenceRow = Omit<Occurrence, 'result' | 'exception'> & Record<'result' | 'exception', string | null>;

/** An occurrence that has its task and job. */
export type Admitted = Occurrence & { task_id: string; job_id: string };

export const selectOccurrences = `
  SELECT id, key, name, state, reason, message, root, session_id, task_id, job_id, definition_id, result, exception,
         created_at, started_at, ended_at, resolved_at
  FROM occurrences`;

const endStates: OccurrenceState[] = ['failed', 'succeeded', 'succeeded_with_exception', 'skipped', 'cancelled'];

export type NewOccurrence = Pick<Occurrence, 'key' | 'name' | 'session_id'> &
  Partial<Pick<Occurrence, 'id' | 'task_id' | 'job_id' | 'definition_id' | 'root'>>;

/** It is `queued` if it has a job, and otherwise `reserved`. */
export function createOccurrence(core: Core, fields: NewOccurrence): Occurrence {
  const id = fields.id ?? newId('occ');
  core.ledger.run(
    `INSERT INTO occurrences (id, key, name, session_id, task_id, job_id, definition_id, state, root, created_at)
     VALUES (:id, :key, :name, :session_id, :task_id, :job_id, :definition_id, :state, :root, :now)`,
    {
      task_id: null,
      job_id: null,
      definition_id: null,
      ...fields,
      id,
      state: fields.job_id ? 'queued' : 'reserved',
      root: fields.root ?? join(core.paths.roots, id),
      now: core.clock.now(),
    },
  );
  return announce(core, id, { key: fields.key, job_id: fields.job_id });
}

export interface Transition {
  state: OccurrenceState;
  reason?: string | null;
  message?: string | null;
  /** Whether the outcome is final, the processes dead and the effects settled. */
  resolved?: boolean;
  /** Commands that would get the run going again, in place of the usual ones for its reason. */
  remedies?: string[];
}

/** The one way in which an occurrence changes state: with its event and its inbox item. */
export function transition(core: Core, id: string, next: Transition): Occurrence {
  const changed = core.ledger.run(
    `UPDATE occurrences
     SET state = :state, reason = :reason, message = :message,
         started_at = coalesce(started_at, iif(:state = 'running', :now, NULL)),
         ended_at = iif(:ended, iif(state = :state, ended_at, :now), NULL),
         resolved_at = iif(:resolved, :now, NULL),
         check_outputs = iif(:resolved, NULL, check_outputs)
     WHERE id = :id AND resolved_at IS NULL`,
    {
      id,
      state: next.state,
      reason: next.reason ?? null,
      message: next.message?.slice(0, 8192) ?? null,
      ended: Number(endStates.includes(next.state)),
      resolved: Number(next.resolved ?? false),
      now: core.clock.now(),
    },
  );
  if (changed === 0) {
    throw alreadyResolved(getOccurrence(core, id));
  }
  return announce(core, id, { reason: next.reason, message: next.message, resolved: next.resolved }, next.remedies);
}

function announce(core: Core, id: string, data: object, remedies?: string[]): Occurrence {
  const occurrence = getOccurrence(core, id);
  recordEvent(core, `occurrence.${occurrence.state}`, { task_id: occurrence.task_id, occurrence_id: id }, data);
  updateAttention(core, occurrence, remedies);
  core.signals.emit('occurrence', occurrence);
  return occurrence;
}

export function alreadyResolved({ id, state }: Occurrence): SalError {
  return new SalError('conflict', `${id} has already ended as ${state}.`, `\`sal retry ${id}\` runs it afresh.`);
}

/** What the ledger knows of a root. */
export interface RootRecord {
  /** Null until the root is published, and `adopt` while an operator has asked to go on from what is there. */
  digest: string | null;
  checkOutputs: CheckOutputs;
  seal?: Seal;
  result: RunResult | null;
}

/** The seal shares a column with the checks' outputs, under a key that is no path. */
const sealKey = '/seal';

export function rootRecordOf({ ledger }: Core, id: string): RootRecord {
  const sql = 'SELECT root_digest, check_outputs, result FROM occurrences WHERE id = ?';
  const row = ledger.get<Record<'root_digest' | 'check_outputs' | 'result', string | null>>(sql, id);
  const { [sealKey]: seal, ...checkOutputs } = stored.checkOutputs(row?.check_outputs ?? null) ?? {};
  return {
    digest: row?.root_digest ?? null,
    checkOutputs,
    seal: seal === undefined ? undefined : JSON.parse(seal),
    result: stored.result(row?.result ?? null) ?? null,
  };
}

export function recordRoot({ ledger }: Core, id: string, { digest, checkOutputs, seal, result }: RootRecord): void {
  ledger.run(
    'UPDATE occurrences SET root_digest = ?, check_outputs = ?, result = ?, result_artifact = ? WHERE id = ?',
    digest,
    JSON.stringify({ ...checkOutputs, [sealKey]: seal && JSON.stringify(seal) }),
    result && JSON.stringify(result),
    result?.artifact,
    id,
  );
}

export function findOccurrence({ ledger }: Core, id: string): Occurrence | undefined {
  const row = ledger.get<OccurrenceRow>(`${selectOccurrences} WHERE id = ?`, id);
  return row && toOccurrence(row);
}

export function getOccurrence(core: Core, id: string): Occurrence {
  const occurrence = findOccurrence(core, id);
  if (!occurrence) {
    throw notFound('occurrence', id, hintFor(id));
  }
  return occurrence;
}

/** People reach for the id that they last saw, or for the name of a schedule. */
function hintFor(given: string): string {
  const group = { job_: 'jobs', tsk_: 'tasks', inb_: 'inbox' }[given.slice(0, 4)];
  return group
    ? `An occurrence's id begins with occ_. \`sal ${group} inspect\` shows the one that goes with this id.`
    : 'See `sal status`, or `sal schedules occurrences NAME` for the runs of a schedule.';
}

export function occurrenceOfTask({ ledger }: Core, taskId: string): Admitted | undefined {
  const row = ledger.get<OccurrenceRow>(`${selectOccurrences} WHERE task_id = ?`, taskId);
  return row && (toOccurrence(row) as Admitted);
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

export function listOccurrences({ ledger }: Core, offset: number, onlyUnresolved: boolean): Page<Occurrence> {
  const filter = onlyUnresolved ? 'INDEXED BY occurrences_unresolved WHERE resolved_at IS NULL' : '';
  return readPage(ledger, { sql: `${selectOccurrences} ${filter} ORDER BY seq DESC`, offset }, toOccurrence);
}

/** Oldest first. */
export function unresolvedIn({ ledger }: Core, state: OccurrenceState, limit = -1): Occurrence[] {
  // SQLite prepares a statement again at every run if its limit is a bare parameter.
  const sql = `${selectOccurrences} WHERE resolved_at IS NULL AND state = ? ORDER BY seq LIMIT ? + 0`;
  return ledger.all<OccurrenceRow>(sql, state, limit).map(toOccurrence);
}

export function toOccurrence(row: OccurrenceRow): Occurrence {
  return { ...row, result: stored.result(row.result) ?? null, exception: stored.exception(row.exception) ?? null };
}
