import type { Core } from '../core/core.js';
import { jobOfTask, setJobStatus } from '../drafts/jobs.js';
import { getTaskRow, markCancelled } from '../drafts/tasks.js';
import type { Occurrence } from '../protocol/records.js';
import { alreadyResolved, transition } from './store.js';

/**
 * Commits the cancellation of an occurrence, its job and its task's grant together. The runner then ends its
 * processes and resolves it, after a restart if need be.
 */
export function cancelOccurrence(core: Core, occurrence: Occurrence, message = 'Cancelled by an operator.'): void {
  if (occurrence.state === 'cancelled') {
    return;
  }
  if (occurrence.resolved_at !== null) {
    throw alreadyResolved(occurrence);
  }
  if (occurrence.task_id) {
    cancelTask(core, occurrence.task_id);
  }
  transition(core, occurrence.id, { state: 'cancelled', message });
}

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
