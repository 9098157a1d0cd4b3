import type { Core } from '../core/core.js';
import { scopeChanges } from '../drafts/binding.js';
import { getJob, jobOfTask, type StoredJob } from '../drafts/jobs.js';
import { getTask, limitsOf } from '../drafts/tasks.js';
import type { JobRecords } from '../protocol/jobs.js';
import type { Job, Occurrence, RunRecords, Task } from '../protocol/records.js';
import type { TaskRecords } from '../protocol/tasks.js';
import { attemptsOf } from './attempts.js';
import { effectOf } from './effects.js';
import { stepStates } from './progression.js';
import { receiptsOf } from './receipts.js';
import { getOccurrence, occurrenceOfTask } from './store.js';
import { usageOf } from './turns.js';

/** The state of a job and of a task is read from their occurrence, so the three can't disagree. */
export function jobView(
  core: Core,
  job: StoredJob,
  occurrence: Occurrence | undefined = occurrenceOfTask(core, job.task_id),
): Job {
  const task = getTask(core, job.task_id);
  const isOutOfScope = job.status === 'idle' && scopeChanges(job.binding, task.plan, core.settings.current).length > 0;
  const untriggered = job.status === 'cancelled' ? 'cancelled' : isOutOfScope ? 'blocked' : 'idle';
  return {
    id: job.id,
    name: job.name,
    revision: job.revision,
    state: occurrence?.state ?? untriggered,
    reason: occurrence?.reason ?? (isOutOfScope ? 'scope_changed' : null),
    task_id: job.task_id,
    session_id: task.session_id,
    occurrence_id: occurrence?.id ?? null,
    binding_digest: job.binding_digest,
    created_at: job.created_at,
  };
}

export function jobRecords(core: Core, jobId: string): JobRecords {
  const job = getJob(core, jobId);
  const occurrence = occurrenceOfTask(core, job.task_id);
  return { job: jobView(core, job, occurrence), occurrence: occurrence ?? null };
}

export function taskRecords(core: Core, taskId: string): TaskRecords {
  const stored = getTask(core, taskId);
  const occurrence = occurrenceOfTask(core, taskId) ?? null;
  const attempts = occurrence ? attemptsOf(core, occurrence.id) : [];
  const task: Task = {
    id: stored.id,
    session_id: stored.session_id,
    revision: stored.revision,
    state: occurrence?.state ?? (stored.cancelled_at === null ? 'pending' : 'cancelled'),
    reason: occurrence?.reason ?? null,
    job_id: occurrence?.job_id ?? jobOfTask(core, taskId)?.id ?? null,
    occurrence_id: occurrence?.id ?? null,
    plan: stored.plan,
    steps: stepStates(stored.plan, attempts),
    limits: limitsOf(stored),
    extensions: stored.extensions,
    charges: stored.charges,
    usage: stored.charges.requests ? usageOf(core, taskId) : null,
    attempts,
    receipts: receiptsOf(core, taskId),
    created_at: stored.created_at,
  };
  return { task, occurrence };
}

export function jobOf(core: Core, occurrence: Occurrence): Job | null {
  return occurrence.job_id ? jobView(core, getJob(core, occurrence.job_id), occurrence) : null;
}

export function runRecords(core: Core, occurrenceId: string): RunRecords {
  const occurrence = getOccurrence(core, occurrenceId);
  const task = occurrence.task_id ? taskRecords(core, occurrence.task_id).task : null;
  return { occurrence, job: jobOf(core, occurrence), task, effect: effectOf(core, occurrenceId) ?? null };
}
