import { crashPoint } from '../../base/crash-points.js';
import { SalError } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import { requireUnchangedScope } from '../../drafts/binding.js';
import { defineJob, setJobStatus } from '../../drafts/jobs.js';
import type { Binding, Occurrence } from '../../protocol/records.js';
import type { FileOptions } from '../../workspace/file-threads.js';
import type { StagedRoot } from '../../workspace/provision.js';
import { Halt } from '../halt.js';
import { apply } from '../life/apply.js';
import { type Stop, trouble } from '../life/outcomes.js';
import { recordCapture } from '../reservations.js';
import { RunRoot, watching } from '../root/run-root.js';
import type { Claim } from './claim.js';

/** What a reservation needs from its schedule. */
export interface Templates {
  /** The template's binding, with this run's capture. It may be repeated. */
  bind(reservation: Occurrence, options: FileOptions): Promise<Binding>;
  /** A root that was built ahead of the slot. The caller publishes or removes it. */
  takeStaged(reservation: Occurrence): Promise<StagedRoot | undefined> | undefined;
}

/**
 * Publishes a reservation's root, and then gives it its task, job and grant in one commit. Returns the root, or
 * nothing if the run was cancelled or is now blocked.
 */
export async function admit(core: Core, claim: Claim, templates: Templates): Promise<RunRoot | undefined> {
  const { occurrence, signal } = claim;
  let root: RunRoot | undefined;
  try {
    const binding = await templates.bind(occurrence, watching(core, occurrence, signal));
    root = new RunRoot(core, occurrence, binding, claim.discarded);
    await root.prepare(signal, await templates.takeStaged(occurrence));
    const published = root;
    await core.ledger.write(() => link(core, occurrence, binding, published));
    return root;
  } catch (error) {
    core.readiness.require();
    // The root is known to be a mere copy, and no record leads to it.
    await root?.removeIfMade();
    const stop = signal.aborted ? (signal.reason as Halt).stop : stopOf(error);
    await core.ledger.write(() => apply(core, occurrence.id, { type: 'halted', stop }));
    return undefined;
  }
}

function link(core: Core, { id, name, session_id }: Occurrence, binding: Binding, root: RunRoot): void {
  requireUnchangedScope(core, binding, binding.plan);
  core.ledger.afterCommit(() => crashPoint('admission-committed'));
  const job = defineJob(core, binding, name, session_id);
  setJobStatus(core, job, 'triggered');
  root.record();
  recordCapture(core, id, null);
  apply(core, id, { type: 'admitted', task_id: job.task_id, job_id: job.id });
  crashPoint('admission-uncommitted');
}

function stopOf(error: unknown): Stop {
  const { code, message, hint } = SalError.from(
    error instanceof Halt ? new SalError('conflict', error.message) : error,
  );
  const reason = code === 'scope_changed' ? code : 'provisioning';
  const advice = reason === 'scope_changed' ? 'Undo the change, or replace the schedule.' : hint;
  return trouble(reason, [message, advice, 'It is tried again by itself.'].filter(Boolean).join(' '));
}
