import { SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { limits } from '../base/limits.js';
import type { Core } from '../core/core.js';
import type { Call } from '../core/handlers.js';
import { bindingOf, resolveScope } from '../drafts/binding.js';
import { getJob } from '../drafts/jobs.js';
import { getTask } from '../drafts/tasks.js';
import type { Accepted } from '../protocol/jobs.js';
import type { Binding, Occurrence } from '../protocol/records.js';
import { cancelOccurrence } from '../runs/cancel.js';
import { requireUnpublished } from '../runs/effects.js';
import { getOccurrence, isAdmitted, requireAdmitted } from '../runs/store.js';
import { hasArtifact } from '../workspace/artifacts.js';
import { accepted, defineJob, triggerJob } from './one-shot.js';
import { recordReservation, requireVacancy, reservationOf, reserve } from './schedules/reservations.js';

/** Cancels an occurrence and, once nothing of it runs, starts a fresh one from the same capture. */
export async function retry(core: Core, call: Call, occurrenceId: string): Promise<Accepted> {
  const occurrence = getOccurrence(core, occurrenceId);
  const { id, session_id, definition_id } = occurrence;
  call.control(session_id);
  const startAfresh = freshStart(core, occurrence);
  await core.ledger.write(() => {
    requireUnpublished(core, id);
    if (definition_id) {
      requireVacancy(core, definition_id, id);
    }
    const present = getOccurrence(core, id);
    if (present.resolved_at === null) {
      cancelOccurrence(core, present, 'Cancelled for a retry.');
    }
  });
  const isResolved = () => getOccurrence(core, id).resolved_at !== null;
  if (!(await core.wakeups.until(id, { ms: limits.waitMs, signal: call.signal }, isResolved, Boolean))) {
    core.readiness.require();
    throw new SalError('conflict', `${id} is cancelled, but not yet resolved.`, 'Retry it again once it is.');
  }
  return call.commit(() => accepted(core, startAfresh(), false));
}

/** Returns what the commit does. A reservation that never had a job is reserved again from its template. */
function freshStart(core: Core, occurrence: Occurrence): () => Occurrence {
  const { id, name, definition_id } = occurrence;
  const { isTest } = reservationOf(core, id);
  if (definition_id && !isAdmitted(occurrence)) {
    return () => reserve(core, requireVacancy(core, definition_id), newId('retry'), isTest);
  }
  const { job_id, task_id } = requireAdmitted(occurrence);
  const binding = rebind(core, getJob(core, job_id).binding, task_id);
  return () => {
    if (definition_id) {
      requireVacancy(core, definition_id);
    }
    const job = defineJob(core, binding, name);
    const fresh = triggerJob(core, job, { scope: `job:${job.id}`, key: newId('retry') }, { definition_id });
    if (definition_id) {
      recordReservation(core, fresh.id, isTest);
    }
    return fresh;
  };
}

/** A retry is a new definition by an operator, so it takes the task's plan and the settings as they are now. */
function rebind(core: Core, earlier: Binding, taskId: string): Binding {
  const { tree_digest } = earlier.workspace;
  if (tree_digest !== null && !hasArtifact(core.paths, tree_digest)) {
    throw new SalError('not_found', `The capture ${tree_digest} is no longer stored.`, 'Run the plan again.');
  }
  const { plan } = getTask(core, taskId);
  const wasWhole = earlier.max_steps >= earlier.plan.steps.length;
  const choices = { ...earlier, max_steps: wasWhole ? undefined : earlier.max_steps };
  return bindingOf(plan, resolveScope(plan, core.settings.requireValid()), earlier.workspace, choices);
}
