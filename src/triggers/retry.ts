import { crashPoint } from '../base/crash-points.js';
import { SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { limits } from '../base/limits.js';
import type { Core } from '../core/core.js';
import type { Call } from '../core/handlers.js';
import { bindingOf } from '../drafts/binding.js';
import { defineJob, getJob } from '../drafts/jobs.js';
import { resolveScope } from '../drafts/scope.js';
import { getTask } from '../drafts/tasks.js';
import type { Accepted } from '../protocol/jobs.js';
import type { Binding, Occurrence } from '../protocol/records.js';
import { controlRun } from '../runs/control-run.js';
import { apply } from '../runs/life/apply.js';
import { recordReservation, reservationOf } from '../runs/reservations.js';
import { findOccurrence, getOccurrence, isAdmitted, requireAdmitted, successorOf } from '../runs/store.js';
import { hasArtifact } from '../workspace/artifacts.js';
import { accepted, triggerJob } from './one-shot.js';
import { requireVacancy, reserve } from './schedules/reservations.js';

/**
 * Cancels a run and accepts its one successor, from the same capture, in one commit. The successor starts once nothing
 * of its predecessor runs, and the request is answered only then.
 */
export async function retry(core: Core, call: Call, id: string, revision?: number): Promise<Accepted> {
  const successor = await call.commit(() => {
    const earlier = successorOf(core, id);
    if (earlier) {
      const warning = `${id} was retried already, as ${earlier.id}. To run it once more, retry that one.`;
      return accepted(core, earlier, true, [warning]);
    }
    const occurrence = getOccurrence(core, id);
    controlRun(core, call, occurrence, revision);
    requirePredecessorResolved(core, occurrence);
    core.ledger.afterCommit(() => crashPoint('retry-committed'));
    apply(core, id, { type: 'retried' });
    crashPoint('retry-uncommitted');
    return accepted(core, startAfresh(core, occurrence), false);
  });
  const isOver = () => !core.readiness.ready || getOccurrence(core, id).resolved_at !== null;
  await core.wakeups.until(id, { ms: limits.waitMs, signal: call.signal }, isOver, Boolean);
  return successor;
}

/** A successor waits only for its own predecessor, so a third run could overlap the first. */
function requirePredecessorResolved(core: Core, { id, retry_of }: Occurrence): void {
  if (retry_of !== null && findOccurrence(core, retry_of)?.resolved_at === null) {
    const message = `${id} has not started, because ${retry_of} is cancelled but not yet resolved.`;
    throw new SalError('conflict', message, `See \`sal status ${retry_of}\`.`);
  }
}

/** A reservation that never had a job is reserved again from its template. */
function startAfresh(core: Core, occurrence: Occurrence): Occurrence {
  const { id, name, definition_id } = occurrence;
  const { isTest } = reservationOf(core, id);
  const definition = definition_id === null ? undefined : requireVacancy(core, definition_id, id);
  if (definition && !isAdmitted(occurrence)) {
    return reserve(core, definition, newId('retry'), { isTest, retryOf: id });
  }
  const { job_id, task_id } = requireAdmitted(occurrence);
  const job = defineJob(core, rebind(core, getJob(core, job_id).binding, task_id), name);
  const fresh = triggerJob(core, job, { scope: `job:${job.id}`, key: newId('retry') }, { definition_id, retry_of: id });
  if (definition) {
    recordReservation(core, fresh.id, isTest);
  }
  return fresh;
}

/** A retry or a reply is a new definition by an operator, so it takes the task's plan and the settings as they are now. */
export function rebind(core: Core, earlier: Binding, taskId: string): Binding {
  const { tree_digest } = earlier.workspace;
  if (tree_digest !== null && !hasArtifact(core.paths, tree_digest)) {
    throw new SalError('not_found', `The capture ${tree_digest} is no longer stored.`, 'Run the plan again.');
  }
  const { plan } = getTask(core, taskId);
  const wasWhole = earlier.max_steps >= earlier.plan.steps.length;
  const choices = { ...earlier, max_steps: wasWhole ? undefined : earlier.max_steps };
  const scope = resolveScope(plan, core.settings.requireValid());
  return { ...bindingOf(plan, scope, earlier.workspace, choices), reply: earlier.reply };
}
