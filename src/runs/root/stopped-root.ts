import { SalError } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import { getJob } from '../../drafts/jobs.js';
import type { Occurrence } from '../../protocol/records.js';
import { attemptsOf } from '../attempts.js';
import { Halt } from '../halt.js';
import { isAdmitted } from '../store.js';
import { keepOutputs } from './outputs.js';
import { RunRoot } from './run-root.js';

/** Keeps the outputs of a run that an operator ends, whose latest would otherwise be removed with its root. */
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
