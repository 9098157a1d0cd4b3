import { requireRevision, SalError } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import { taskHistory } from '../../core/events.js';
import type { Call, Handlers } from '../../core/handlers.js';
import { cancelTask } from '../../drafts/jobs.js';
import { getSession } from '../../drafts/sessions.js';
import {
  advanceTask,
  createTask,
  getTask,
  getTaskRow,
  requireNotCancelled,
  type StoredTask,
} from '../../drafts/tasks.js';
import type { taskMethods } from '../../protocol/tasks.js';
import { cancelOccurrence } from '../cancel.js';
import { alreadyResolved, occurrenceOfTask } from '../store.js';
import { taskRecords } from '../views.js';

/** A task that the caller may change, at the revision that the caller saw, if it names one. */
export function controlTask(core: Core, call: Call, taskId: string, revision?: number): StoredTask {
  requireControl(core, call, taskId, revision);
  return getTask(core, taskId);
}

function requireControl(core: Core, call: Call, taskId: string, revision?: number): void {
  const task = getTaskRow(core, taskId);
  call.control(task.session_id);
  requireRevision('task', task, revision ?? task.revision);
}

export function taskHandlers(core: Core): Handlers<typeof taskMethods> {
  return {
    'tasks.create': ({ session_id, plan }, call) =>
      call.commit(() => {
        const { task_id } = getSession(core, session_id);
        call.control(session_id);
        if (task_id) {
          const hint = 'A session holds one task. Make another with `sal session create`.';
          throw new SalError('conflict', `The session ${session_id} has the task ${task_id}.`, hint);
        }
        return taskRecords(core, createTask(core, session_id, plan));
      }),

    'tasks.inspect': ({ task_id }) => taskRecords(core, task_id),

    'tasks.history': ({ task_id, offset }) => taskHistory(core, getTaskRow(core, task_id).id, offset),

    'tasks.revise': ({ task_id, revision, plan }, call) =>
      call.commit(() => {
        const task = controlTask(core, call, task_id, revision);
        requireNotCancelled(task);
        const occurrence = occurrenceOfTask(core, task_id);
        if (occurrence?.resolved_at) {
          throw alreadyResolved(occurrence);
        }
        advanceTask(core, { ...task, plan }, 'task.revised', { replaced_plan: task.plan });
        return taskRecords(core, task_id);
      }),

    'tasks.cancel': ({ task_id, revision }, call) =>
      call.commit(() => {
        requireControl(core, call, task_id, revision);
        const occurrence = occurrenceOfTask(core, task_id);
        if (occurrence) {
          cancelOccurrence(core, occurrence);
        } else {
          cancelTask(core, task_id);
        }
        return taskRecords(core, task_id);
      }),
  };
}
