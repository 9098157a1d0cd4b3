import { crashPoint } from '../../base/crash-points.js';
import { digestOf } from '../../base/digest.js';
import type { Core } from '../../core/core.js';
import { requireUnchangedScope } from '../../drafts/binding.js';
import { sourceDirectory } from '../../drafts/sessions.js';
import type { Binding, BoundWorkspace } from '../../protocol/records.js';
import type { Templates } from '../../runs/claim/admit.js';
import { recordCapture, reservationOf } from '../../runs/reservations.js';
import { getOccurrence } from '../../runs/store.js';
import { hasArtifact } from '../../workspace/artifacts.js';
import type { FileOptions } from '../../workspace/file-threads.js';
import { getDefinition, type Template, templateOf } from './definitions.js';
import { captureSource } from './sources.js';
import type { Staging } from './staging.js';

/** What the schedules give to their reservations, once those have a slot. */
export function scheduleTemplates(core: Core, staging: Staging): Templates {
  return {
    async bind({ id, definition_id }, options) {
      const template = templateOf(getDefinition(core, definition_id ?? ''));
      const reviewed = reservationOf(core, id).isTest ? withoutConnector(template.binding) : template.binding;
      requireUnchangedScope(core, reviewed, reviewed.plan);
      return { ...reviewed, workspace: await workspaceOf(core, id, template, options) };
    },

    takeStaged: ({ definition_id }) => staging.take(definition_id ?? ''),
  };
}

async function workspaceOf(
  core: Core,
  occurrenceId: string,
  { binding, source }: Template,
  options: FileOptions,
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
  const { workspace } = await captureSource(core, { mode: source, directory, plan, environment }, options);
  // Before the root is published, so that a crash finds a root that matches a known capture.
  await core.ledger.write(() => {
    if (getOccurrence(core, occurrenceId).resolved_at === null) {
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
