import type { Core } from '../core/core.js';
import { stored } from '../core/stored-json.js';
import { blankPlan } from '../drafts/blanks.js';
import { getJobRow, type JobRow, jobOfTask } from '../drafts/jobs.js';
import { scopeChanges } from '../drafts/scope.js';
import { getTaskRow, limitsOf, readTask, type TaskRow } from '../drafts/tasks.js';
import type { JobRecords } from '../protocol/jobs.js';
import type { Job, Occurrence, RunRecords, Task } from '../protocol/records.js';
import type { TaskRecords } from '../protocol/tasks.js';
import { attemptsOf } from './attempts.js';
import { effectOf } from './effects.js';
import { stepStates } from './progression.js';
import { receiptsOf } from './receipts.js';
import { getOccurrence, occurrenceOfTask } from './store.js';
import { lastAnswer, usageOf } from './turns.js';

/** The state of a job and of a task is read from their occurrence, so the three can't disagree. */
export function jobView(
  core: Core,
  job: JobRow,
  occurrence: Occurrence | undefined = occurrenceOfTask(core, job.task_id),
): Job {
  const task = getTaskRow(core, job.task_id);
  const obstacle = job.status === 'idle' ? obstacleTo(core, job, task) : null;
  const untriggered = job.status === 'cancelled' ? 'cancelled' : obstacle ? 'blocked' : 'idle';
  return {
    id: job.id,
    name: job.name,
    revision: job.revision,
    state: occurrence?.state ?? untriggered,
    reason: occurrence?.reason ?? obstacle,
    task_id: job.task_id,
    session_id: task.session_id,
    occurrence_id: occurrence?.id ?? null,
    binding_digest: job.binding_digest,
    created_at: job.created_at,
  };
}

/** Why an idle job can't be triggered. */
function obstacleTo(core: Core, job: JobRow, taskRow: TaskRow): 'damaged' | 'scope_changed' | null {
  const binding = stored.binding(job.binding);
  const task = readTask(taskRow);
  if (!binding || !task) {
    return 'damaged';
  }
  return scopeChanges(binding, task.plan, core.settings.current).length > 0 ? 'scope_changed' : null;
}

export function jobRecords(core: Core, jobId: string): JobRecords {
  const job = getJobRow(core, jobId);
  const occurrence = occurrenceOfTask(core, job.task_id);
  return { job: jobView(core, job, occurrence), occurrence: occurrence ?? null };
}

export function taskRecords(core: Core, taskId: string): TaskRecords {
  const row = getTaskRow(core, taskId);
  const whole = readTask(row);
  const shown = whole ?? { ...row, plan: stored.plan(row.plan) ?? blankPlan(), extensions: {}, charges: {} };
  const occurrence = occurrenceOfTask(core, taskId) ?? null;
  const attempts = occurrence ? attemptsOf(core, occurrence.id) : [];
  const hasTurns = shown.charges.requests !== undefined;
  const task: Task = {
    id: shown.id,
    session_id: shown.session_id,
    revision: shown.revision,
    state: occurrence?.state ?? (shown.cancelled_at === null ? 'pending' : 'cancelled'),
    reason: occurrence?.reason ?? (whole ? null : 'damaged'),
    job_id: occurrence?.job_id ?? jobOfTask(core, taskId)?.id ?? null,
    occurrence_id: occurrence?.id ?? null,
    plan: shown.plan,
    steps: stepStates(shown.plan, attempts),
    limits: limitsOf(shown),
    extensions: shown.extensions,
    charges: shown.charges,
    usage: hasTurns ? usageOf(core, taskId) : null,
    answer: hasTurns ? lastAnswer(core, taskId) : null,
    attempts,
    receipts: receiptsOf(core, taskId),
    created_at: shown.created_at,
  };
  return { task, occurrence };
}

export function jobOf(core: Core, occurrence: Occurrence): Job | null {
  return occurrence.job_id ? jobView(core, getJobRow(core, occurrence.job_id), occurrence) : null;
}

export function runRecords(core: Core, occurrenceId: string): RunRecords {
  const occurrence = getOccurrence(core, occurrenceId);
  const task = occurrence.task_id ? taskRecords(core, occurrence.task_id).task : null;
  const records = { occurrence, job: jobOf(core, occurrence), task, effect: effectOf(core, occurrenceId) ?? null };
  const reply =
    occurrence.reply_to && occurrence.job_id && stored.binding(getJobRow(core, occurrence.job_id).binding)?.reply;
  return reply ? { ...records, reply_text: reply.text } : records;
}
