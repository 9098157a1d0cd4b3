import { crashPoint } from '../../base/crash-points.js';
import { digestOf } from '../../base/digest.js';
import type { Core } from '../../core/core.js';
import { writeFiles } from '../../core/required-files.js';
import { originOf, requireUnchangedScope } from '../../drafts/binding.js';
import { setJobStatus } from '../../drafts/jobs.js';
import { sourceDirectory } from '../../drafts/sessions.js';
import type { Binding, BoundWorkspace, Occurrence, Progress } from '../../protocol/records.js';
import { findOccurrence, recordRoot, transition } from '../../runs/store.js';
import { hasArtifact } from '../../workspace/artifacts.js';
import type { StagedRoot } from '../../workspace/provision.js';
import { defineJob } from '../one-shot.js';
import { getDefinition, type Template, templateOf } from './definitions.js';
import { recordCapture, reservationOf } from './reservations.js';
import { captureSource } from './sources.js';

/** Whether it is a reservation that is tried without an operator's word. */
export function awaitsAdmission(occurrence?: Occurrence): occurrence is Occurrence & { definition_id: string } {
  if (!occurrence?.definition_id || occurrence.job_id !== null) {
    return false;
  }
  const { state, reason } = occurrence;
  return state === 'reserved' || (state === 'blocked' && (reason === 'provisioning' || reason === 'scope_changed'));
}

/** Publishes a reservation's root, and then gives it its task, job and grant in one commit. It may be repeated. */
export async function admit(core: Core, occurrence: Occurrence & { definition_id: string }, staged?: StagedRoot) {
  const { id, root } = occurrence;
  const template = templateOf(getDefinition(core, occurrence.definition_id));
  const reviewed = reservationOf(core, id).isTest ? withoutConnector(template.binding) : template.binding;
  const onProgress = (progress: Progress) => core.signals.emit('progress', id, progress);
  requireUnchangedScope(core, reviewed, reviewed.plan);
  const workspace = await workspaceOf(core, id, template, onProgress);
  const origin = originOf({ ...reviewed, workspace });
  const digest = origin ? await writeFiles(core, 'provision', { origin, root, staged }, { onProgress }) : null;
  const isAdmitted = await core.ledger.write(() => {
    if (!awaitsAdmission(findOccurrence(core, id))) {
      return false;
    }
    requireUnchangedScope(core, reviewed, reviewed.plan);
    core.ledger.afterCommit(() => crashPoint('admission-committed'));
    link(core, occurrence, { ...reviewed, workspace }, digest);
    crashPoint('admission-uncommitted');
    return true;
  });
  // Cancelled meanwhile. The root is known to be a mere copy, and no record will ever lead to it.
  if (!isAdmitted && origin) {
    await core.files.run('remove', { path: root });
  }
}

function link(core: Core, { id, name, session_id }: Occurrence, binding: Binding, digest: string | null): void {
  const job = defineJob(core, binding, name, session_id);
  setJobStatus(core, job, 'triggered');
  core.ledger.run('UPDATE occurrences SET task_id = ?, job_id = ? WHERE id = ?', job.task_id, job.id, id);
  recordRoot(core, id, { digest, checkOutputs: {}, result: null });
  recordCapture(core, id, null);
  transition(core, id, { state: 'queued' });
}

async function workspaceOf(
  core: Core,
  occurrenceId: string,
  { binding, source }: Template,
  onProgress: (progress: Progress) => void,
): Promise<BoundWorkspace> {
  const directory = binding.workspace.source;
  if (source === 'in-place') {
    await sourceDirectory(core, directory);
  }
  if (source === 'in-place' || source === 'frozen') {
    return binding.workspace;
  }
  const committed = reservationOf(core, occurrenceId).workspace;
  if (committed?.tree_digest && hasArtifact(core.paths, committed.tree_digest)) {
    return committed;
  }
  const { plan, environment } = binding;
  const { workspace } = await captureSource(core, { mode: source, directory, plan, environment }, { onProgress });
  // Before the root is published, so that a crash finds a root that matches a known capture.
  await core.ledger.write(() => {
    if (awaitsAdmission(findOccurrence(core, occurrenceId))) {
      recordCapture(core, occurrenceId, workspace);
    }
  });
  crashPoint('capture-committed');
  return workspace;
}

function withoutConnector(binding: Binding): Binding {
  const plan = { ...binding.plan, connector: undefined };
  return JSON.parse(JSON.stringify({ ...binding, plan, plan_digest: digestOf(plan), connector: undefined }));
}
