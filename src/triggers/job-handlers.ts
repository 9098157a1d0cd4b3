import { crashPoint } from '../base/crash-points.js';
import { digestOf } from '../base/digest.js';
import { requireRevision, SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import type { Core } from '../core/core.js';
import type { Call, Handlers } from '../core/handlers.js';
import { readPage } from '../core/pages.js';
import { captureOptions } from '../core/required-files.js';
import { stored } from '../core/stored-json.js';
import { bind, requireUnchangedScope } from '../drafts/binding.js';
import { blankBinding } from '../drafts/blanks.js';
import {
  createJob,
  defineJob,
  getJob,
  getJobRow,
  type JobRow,
  jobOfTask,
  type StoredJob,
  setJobStatus,
} from '../drafts/jobs.js';
import { proveScope } from '../drafts/prove-scope.js';
import { getSession, sourceDirectory } from '../drafts/sessions.js';
import { getTask, getTaskRow, requireNotCancelled } from '../drafts/tasks.js';
import type { jobMethods } from '../protocol/jobs.js';
import { cancelOccurrence } from '../runs/cancel.js';
import { controlTask } from '../runs/handlers/tasks.js';
import { occurrenceOfTask } from '../runs/store.js';
import { jobRecords, jobView, taskRecords } from '../runs/views.js';
import { accepted, triggerJob } from './one-shot.js';
import { resolveMoment } from './schedules/moment.js';
import { hasSpentKey, occurrenceOfKey, spentKey } from './spent-keys.js';

export function jobHandlers(core: Core): Handlers<typeof jobMethods> {
  return {
    async 'jobs.create'({ task_id, revision, name, ...choices }, call) {
      const { plan, session_id } = unboundTask(core, call, task_id, revision);
      const source = getSession(core, session_id).cwd;
      const { binding, warnings } = await bind(core, { source, plan, choices }, captureOptions(call));
      return call.commit(() => {
        // Again, because anything may have happened during the capture.
        unboundTask(core, call, task_id, revision);
        core.ledger.afterCommit(() => core.files.warm());
        return { ...jobRecords(core, createJob(core, task_id, binding, name).id), warnings };
      });
    },

    'jobs.list': ({ offset }) =>
      readPage(core.ledger, { sql: 'SELECT * FROM jobs ORDER BY seq DESC', offset }, (row: JobRow) =>
        jobView(core, row),
      ),

    'jobs.inspect'({ job_id }) {
      const job = getJobRow(core, job_id);
      const { task } = taskRecords(core, job.task_id);
      const binding = stored.binding(job.binding) ?? blankBinding(getSession(core, task.session_id).cwd);
      return { ...jobRecords(core, job_id), binding, task };
    },

    async 'jobs.run'({ job_id, key, revision }, call) {
      const unproved = await whyUnproved(core, job_id);
      return call.commit(() => {
        const logical = { scope: `job:${job_id}`, key };
        const earlier = occurrenceOfKey(core, logical);
        if (earlier) {
          return accepted(core, earlier, true);
        }
        const job = getJob(core, job_id);
        const task = getTask(core, job.task_id);
        call.control(task.session_id);
        requireUnconsumed(core, job);
        requireRevision('job', job, revision);
        requireUnchangedScope(core, job.binding, task.plan);
        if (unproved) {
          throw unproved;
        }
        core.ledger.afterCommit(() => crashPoint('trigger-committed'));
        const occurrence = triggerJob(core, job, logical);
        crashPoint('trigger-uncommitted');
        return accepted(core, occurrence, false);
      });
    },

    'jobs.cancel': ({ job_id, revision }, call) =>
      call.commit(() => {
        const job = getJobRow(core, job_id);
        call.control(getTaskRow(core, job.task_id).session_id);
        requireRevision('job', job, revision);
        const occurrence = occurrenceOfTask(core, job.task_id);
        if (occurrence) {
          cancelOccurrence(core, occurrence);
        } else if (job.status === 'idle') {
          setJobStatus(core, job, 'cancelled');
        }
        return jobRecords(core, job_id);
      }),

    async 'jobs.submit'({ cwd, plan, key, name, at, timezone, ...choices }, call) {
      const source = await sourceDirectory(core, cwd);
      const logical = { scope: `directory:${source}`, key: key ?? newId('run'), fingerprint: digestOf(plan) };
      const isSpent = spentKey(core, logical) !== undefined;
      const wake_at = at === undefined || isSpent ? null : resolveMoment(at, timezone, core.clock.now());
      const bound = isSpent ? undefined : await bind(core, { source, plan, choices }, captureOptions(call));
      return call.commit(() => {
        const earlier = occurrenceOfKey(core, logical);
        if (earlier) {
          return accepted(core, earlier, true);
        }
        if (!bound) {
          throw new Error('A spent key was forgotten.');
        }
        const occurrence = triggerJob(core, defineJob(core, bound.binding, name), logical, { wake_at });
        return accepted(core, occurrence, false, bound.warnings);
      });
    },
  };
}

/** A task that is unstarted and has no job. */
export function unboundTask(core: Core, call: Call, taskId: string, revision: number) {
  const task = controlTask(core, call, taskId, revision);
  requireNotCancelled(task);
  const job = jobOfTask(core, taskId);
  if (job) {
    const hint = 'A task has one job. Prepare a fresh session and task.';
    throw new SalError('conflict', `The task ${taskId} has the job ${job.id}.`, hint, { job_id: job.id });
  }
  return task;
}

/** The proof is slow, so it comes before the commit; its refusal takes its place in the order of checks there. */
async function whyUnproved(core: Core, jobId: string): Promise<SalError | undefined> {
  try {
    const { status, binding } = getJob(core, jobId);
    if (status === 'idle') {
      await proveScope(core, binding.plan, binding, binding.workspace.source);
    }
    return undefined;
  } catch (error) {
    return SalError.from(error);
  }
}

function requireUnconsumed(core: Core, job: StoredJob): void {
  const wasTriggered = hasSpentKey(core, `job:${job.id}`);
  if (job.status !== 'idle' || wasTriggered) {
    const occurrence = occurrenceOfTask(core, job.task_id);
    const fate = wasTriggered ? 'has been triggered with another key' : 'was cancelled';
    const hint = 'A job runs once. Prepare a fresh task and job, or use `sal retry`.';
    throw new SalError('consumed', `The job ${job.id} ${fate}.`, hint, { occurrence_id: occurrence?.id });
  }
}
