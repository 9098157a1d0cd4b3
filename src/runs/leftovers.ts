import { SalError } from '../base/errors.js';
import type { Core } from '../core/core.js';
import { getJob } from '../drafts/jobs.js';
import { ControlGroup } from '../executors/control-group.js';
import { sweep } from '../executors/sweep.js';
import type { Occurrence } from '../protocol/records.js';
import { attemptsOf, processesOf } from './attempts.js';
import { Halt } from './halt.js';
import { keepOutputs } from './root/outputs.js';
import { RunRoot } from './root/run-root.js';
import { isAdmitted } from './store.js';

/** Ends what is left of an occurrence's last attempt. Returns the pids that survive. */
export async function endLeftovers(core: Core, occurrenceId: string): Promise<number[]> {
  const last = attemptsOf(core, occurrenceId).at(-1);
  if (!last) {
    return [];
  }
  const swept = await sweep({
    marker: `SAL_ATTEMPT_ID=${last.id}`,
    leaders: processesOf(core, last.id),
    leadersAreFresh: false,
    graceMs: core.settings.current.killGraceMs,
  });
  return [...new Set([...swept, ...((await ControlGroup.leftBy(last.id)?.end()) ?? [])])];
}

export async function requireNoLeftovers(core: Core, occurrenceId: string): Promise<void> {
  const survivors = await endLeftovers(core, occurrenceId);
  if (survivors.length > 0) {
    const message = `Processes of the last attempt are still alive: ${survivors.join(', ')}.`;
    throw new SalError('conflict', message, 'End them, and try again.');
  }
}

/** For a run that an operator ends: what it wrote since its outputs were last kept would go with its root. */
export async function keepLastOutputs(core: Core, occurrence: Occurrence, signal?: AbortSignal): Promise<void> {
  const binding = isAdmitted(occurrence) ? getJob(core, occurrence.job_id).binding : undefined;
  // A failed run's were kept as it failed, and what is newer in the source itself is no work of that run.
  const isStale = binding?.workspace.tree_digest === null && attemptsOf(core, occurrence.id).at(-1)?.state === 'failed';
  if (binding && !isStale) {
    await keepOutputs({ core, occurrence, binding }, { signal });
  }
}

/** The root of an occurrence that is not running, with what it holds now as its result. Nothing is recorded. */
export async function freezeAsItStands(
  core: Core,
  occurrence: Occurrence,
  signal?: AbortSignal,
): Promise<RunRoot | undefined> {
  const root = isAdmitted(occurrence)
    ? new RunRoot(core, occurrence, getJob(core, occurrence.job_id).binding, signal)
    : null;
  if (!root?.exists) {
    return undefined;
  }
  root.willChange(Number.POSITIVE_INFINITY);
  try {
    await root.freeze();
    return root;
  } catch (error) {
    throw error instanceof Halt ? new SalError('conflict', `The result can't be saved: ${error.message}`) : error;
  }
}
