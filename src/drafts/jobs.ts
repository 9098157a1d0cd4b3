import { digestOf } from '../base/digest.js';
import { notFound } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { stepText } from '../base/step-text.js';
import type { Core } from '../core/core.js';
import { recordEvent } from '../core/events.js';
import { damagedRecord, stored } from '../core/stored-json.js';
import type { Plan } from '../protocol/plan.js';
import type { Binding } from '../protocol/records.js';
import { createSession } from './sessions.js';
import { createTask, getTaskRow, markCancelled } from './tasks.js';

export interface StoredJob {
  id: string;
  task_id: string;
  name: string;
  revision: number;
  status: 'idle' | 'triggered' | 'cancelled';
  binding: Binding;
  binding_digest: string;
  created_at: number;
}

/** A job with its binding unread, which is enough to show its state or cancel it, even if the binding is damaged. */
export type JobRow = Omit<StoredJob, 'binding'> & { binding: string };

export function defaultName(plan: Plan): string {
  const [first] = plan.steps;
  const name = plan.objective?.trim() || (first ? stepText(first) : '');
  return (name.trim().split('\n', 1)[0] ?? '').slice(0, 80).toWellFormed();
}

export function createJob(core: Core, taskId: string, binding: Binding, name = defaultName(binding.plan)): StoredJob {
  const job: StoredJob = {
    id: newId('job'),
    task_id: taskId,
    name,
    revision: 1,
    status: 'idle',
    binding,
    binding_digest: digestOf(binding),
    created_at: core.clock.now(),
  };
  core.ledger.run(
    `INSERT INTO jobs (id, task_id, name, revision, status, binding, binding_digest, artifact, created_at)
     VALUES (:id, :task_id, :name, :revision, :status, :binding, :binding_digest, :artifact, :created_at)`,
    { ...job, binding: JSON.stringify(binding), artifact: binding.workspace.tree_digest },
  );
  core.ledger.afterCommit(() => core.holds.recorded(binding.workspace));
  recordEvent(core, 'job.created', { task_id: taskId }, { job_id: job.id, binding_digest: job.binding_digest });
  return job;
}

/** A fresh task and job for a binding, in a fresh session unless one is given. */
export function defineJob(core: Core, binding: Binding, name?: string, sessionId?: string): StoredJob {
  const taskId = createTask(core, sessionId ?? createSession(core, binding.workspace.source), binding.plan);
  return createJob(core, taskId, binding, name);
}

export function getJobRow({ ledger }: Core, id: string): JobRow {
  const row = ledger.get<JobRow>('SELECT * FROM jobs WHERE id = ?', id);
  if (!row) {
    throw notFound('job', id, 'See `sal jobs list`.');
  }
  return row;
}

/** Refuses a job whose binding is damaged. */
export function getJob(core: Core, id: string): StoredJob {
  const row = getJobRow(core, id);
  const binding = stored.binding(row.binding);
  if (!binding) {
    throw damagedRecord(`the job ${id}`, 'Cancel it, and run its plan afresh.');
  }
  return { ...row, binding };
}

export function jobOfTask({ ledger }: Core, taskId: string): JobRow | undefined {
  return ledger.get<JobRow>('SELECT * FROM jobs WHERE task_id = ?', taskId);
}

export function setJobStatus(core: Core, job: Omit<StoredJob, 'binding'>, status: 'triggered' | 'cancelled'): void {
  const sql = 'UPDATE jobs SET status = ?, revision = revision + 1 WHERE id = ? AND revision = ?';
  core.ledger.run(sql, status, job.id, job.revision);
  recordEvent(core, `job.${status}`, { task_id: job.task_id }, { job_id: job.id, revision: job.revision + 1 });
}

/** Takes back a task's grant, and cancels its job. */
export function cancelTask(core: Core, taskId: string): void {
  const task = getTaskRow(core, taskId);
  if (task.cancelled_at === null) {
    markCancelled(core, task);
  }
  const job = jobOfTask(core, taskId);
  if (job && job.status !== 'cancelled') {
    setJobStatus(core, job, 'cancelled');
  }
}
