import { requireRevision } from '../base/errors.js';
import type { Core } from '../core/core.js';
import type { Call } from '../core/handlers.js';
import { getTaskRow } from '../drafts/tasks.js';
import type { Occurrence } from '../protocol/records.js';

/** Refuses unless the caller may change the run, and its task is at the revision that the caller saw, if it names one. */
export function controlRun(core: Core, call: Call, { session_id, task_id }: Occurrence, revision?: number): void {
  call.control(session_id);
  if (task_id !== null && revision !== undefined) {
    requireRevision('task', getTaskRow(core, task_id), revision);
  }
}
