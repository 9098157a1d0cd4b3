import { describeIgnoredChanges } from '../base/ignored-changes.js';
import { printable } from '../base/printable.js';
import { formatBytes, formatCount, formatDuration, formatTimeLimit } from '../base/quantities.js';
import { sentences } from '../base/sentences.js';
import type { LedgerEvent, Occurrence, RunOutputs, RunRecords, Task } from '../protocol/records.js';
import type { ListedRun } from '../protocol/run-listing.js';
import { remediesFor } from '../runs/life/reasons.js';
import { isStuck, wakesItself } from '../runs/life/states.js';
import { type Cell, fields, formatTime, nextCommands, sections, stateCell, table } from './format.js';
import { describeAnswer, quoted, resourceFields, usageFields } from './usage.js';

export const occurrenceHeadings = ['OCCURRENCE', 'STATE', 'CREATED', 'TOOK', 'NAME'];

/** Without its waits. A daemon of an earlier release tells only when a run started and ended. */
export function runningTime({
  runtime_ms,
  started_at,
  ended_at,
}: Pick<Occurrence, 'runtime_ms' | 'started_at' | 'ended_at'>): number | null {
  return started_at === null ? null : (runtime_ms ?? (ended_at && Math.max(0, ended_at - started_at)));
}

/** Null once the root has been removed, which happens when a run is resolved and its result is stored. */
export function keptRoot({ root, resolved_at, result }: Occurrence): string | null {
  return resolved_at !== null && result?.tree_digest ? null : root;
}

export function occurrenceRow(occurrence: Occurrence): Cell[] {
  const { id, state, created_at, name } = occurrence;
  const spent = state === 'running' ? null : runningTime(occurrence);
  const took = spent === null ? null : formatDuration(spent);
  return [id, stateCell(occurrence), formatTime(created_at), took, name];
}

export const listedRunHeadings = ['RUN', 'STATE', 'WHEN', 'TOOK', 'DIRECTORY', 'NAME'];

/** It shows the time that the filters go by. */
export function listedRunRow(run: ListedRun): Cell[] {
  const [id, state, , took, name] = occurrenceRow(run);
  return [id, state, formatTime(run.started_at ?? run.created_at), took, run.cwd, name];
}

/** What a person would most likely type next. `pastLimit` is the command that gets past the limit that blocks it. */
export function commandsFor(occurrence: Occurrence, pastLimit?: string): string[] {
  const { id, state, reason, result, resolved_at, applied_at } = occurrence;
  const kept = occurrence.outputs?.artifact ? [`sal get ${id}`] : [];
  const changes = [...kept, ...(result?.artifact ? [`sal diff ${id}`] : [])];
  if (resolved_at !== null) {
    return state.startsWith('succeeded') && result?.artifact && !applied_at ? [...changes, `sal apply ${id}`] : changes;
  }
  const remedies = remediesFor(reason, occurrence);
  if (reason === 'outcome_unknown') {
    return remedies;
  }
  if (!isStuck(occurrence)) {
    return [`sal logs ${id} -f`, ...(wakesItself(occurrence) ? [`sal continue ${id}`] : []), `sal cancel ${id}`];
  }
  const goOn = `sal continue ${id}`;
  const further = pastLimit ?? (reason === 'limit' ? `${goOn} --extend LIMIT=VALUE` : goOn);
  const ways = remedies
    .filter((command) => !/^sal (logs|diff) /.test(command))
    .map((command) => (command === goOn ? further : command));
  return [...changes, ...ways, `sal cancel ${id}`];
}

/** A few lines on how a run stands. */
export function describeOutcome(occurrence: Occurrence, pastLimit?: string): string {
  const { id, result, exception } = occurrence;
  const start = occurrence.wake_at ? `It starts at ${formatTime(occurrence.wake_at)}.` : null;
  const message = exception ? `Exception: ${JSON.stringify(exception.reason)}.` : (occurrence.message ?? start);
  const changed = result?.changed ? `${formatCount(result.changed, 'file')} changed.` : null;
  const summary = printable(
    sentences(`${id} ${stateCell(occurrence).text}.`, message, changed, describeIgnoredChanges(result)),
  );
  const unkept = occurrence.outputs?.warnings.map(printable) ?? [];
  return [summary, ...unkept, nextCommands(commandsFor(occurrence, pastLimit))].filter(Boolean).join('\n');
}

export function describeRun({ occurrence, task, reply_text }: RunRecords, pastLimit?: string): string {
  const { result, exception } = occurrence;
  return sections(
    fields({
      Occurrence: occurrence.id,
      Name: occurrence.name,
      State: stateCell(occurrence),
      Message: occurrence.message,
      Failure: occurrence.failure?.message,
      'Next attempt': occurrence.wake_at && formatTime(occurrence.wake_at),
      Locks: occurrence.locks?.join(', '),
      Priority: occurrence.priority || null,
      Ignored: describeIgnoredChanges(result),
      Outputs: occurrence.outputs && describeOutputs(occurrence.outputs),
      Missing: exception?.missing.join(' '),
      Key: occurrence.key,
      Schedule: occurrence.definition_id,
      'Retry of': occurrence.retry_of,
      'Reply to': occurrence.reply_to,
      Session: occurrence.session_id,
      Job: occurrence.job_id,
      Task: task && `${task.id}, revision ${task.revision}`,
      Root: keptRoot(occurrence),
      Created: formatTime(occurrence.created_at),
      Resolved: occurrence.resolved_at && formatTime(occurrence.resolved_at),
      Applied: occurrence.applied_at && formatTime(occurrence.applied_at),
    }),
    task && describeProgress(task),
    quoted('Your reply', reply_text),
    describeAnswer(task?.answer),
    result?.changes.length
      ? table(
          ['CHANGE', 'PATH'],
          result.changes.map(({ change, path }) => [change, path]),
        )
      : '',
    nextCommands(commandsFor(occurrence, pastLimit)),
  );
}

function describeOutputs({ files, bytes, warnings }: RunOutputs): string {
  return [`${formatCount(files, 'file')}, ${formatBytes(bytes)}.`, ...warnings].join(' ');
}

export function describeTask(task: Task): string {
  return sections(
    fields({
      Task: task.id,
      Revision: task.revision,
      State: stateCell(task),
      Objective: task.plan.objective,
      Session: task.session_id,
      Job: task.job_id,
      Occurrence: task.occurrence_id,
    }),
    describeProgress(task),
    describeAnswer(task.answer),
  );
}

function describeProgress(task: Task): string {
  const { steps, attempts, receipts, limits, charges } = task;
  const stepRows = steps.map((step) => {
    const tries = attempts.filter((attempt) => attempt.step_key === step.key);
    return [step.key, stateCell(step), tries.length, tries.at(-1)?.id];
  });
  const receiptRows = receipts.map(({ check_key, passed, voided_at, checked_at }) => [
    check_key,
    voided_at ? 'void' : passed ? 'passed' : 'failed',
    formatTime(checked_at),
  ]);
  const attemptRows = attempts.map((attempt) => [
    attempt.id,
    attempt.step_key ?? attempt.kind,
    stateCell(attempt),
    attempt.exit_code,
    formatTime(attempt.started_at),
    formatDuration(attempt.runtime_ms),
  ]);
  const hasRepeats = new Set(attemptRows.map(([, work]) => work)).size < attemptRows.length;
  return sections(
    table(['STEP', 'STATE', 'ATTEMPTS', 'LAST'], stepRows),
    hasRepeats && table(['ATTEMPT', 'OF', 'STATE', 'EXIT', 'STARTED', 'TOOK'], attemptRows),
    receiptRows.length > 0 && table(['CHECK', 'RECEIPT', 'AT'], receiptRows),
    fields({
      'Running time': `${formatDuration(charges.runtime_ms ?? 0)} of ${formatTimeLimit(limits.runtime_ms)}`,
      'Verification runs': `${charges.verification_runs ?? 0} of ${limits.verification_runs}`,
      ...resourceFields(task),
      ...usageFields(task),
    }),
  );
}

export function eventRow({ seq, at, type, occurrence_id, task_id, data }: LedgerEvent): Cell[] {
  const details = Object.entries(data)
    .filter(([, value]) => value !== null)
    .map(([name, value]) => `${name}=${JSON.stringify(value).slice(0, 200)}`);
  return [seq, formatTime(at), type, occurrence_id ?? task_id, details.join(' ')];
}
