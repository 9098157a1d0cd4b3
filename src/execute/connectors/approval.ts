import { digestOf } from '../../base/digest.js';
import { commandText } from '../../base/shell-words.js';
import type { Core } from '../../core/core.js';
import type { Approval, Operation } from '../../protocol/approvals.js';
import { requestApproval } from '../../runs/approvals/approvals.js';
import { getOccurrence, transition } from '../../runs/store.js';
import { closeIfAsked } from '../../triggers/schedules/controls.js';
import { branchOf, type Publication } from './connector-call.js';

export function askToPublish(publication: Publication): void {
  const { core, occurrence, connector } = publication;
  const operation = operationOf(publication);
  requestApproval(core, { occurrence_id: occurrence.id, operation, timeoutMs: connector.approvalTimeoutMs });
}

/** An approval covers one connector and one result. A result that has changed since needs another. */
export function isApproved(publication: Publication): boolean {
  const sql = `SELECT 1 FROM approvals
               WHERE occurrence_id = ? AND attempt_id IS NULL AND state = 'approved' AND operation_digest = ?`;
  const { core, occurrence } = publication;
  return core.ledger.get(sql, occurrence.id, digestOf(operationOf(publication))) !== undefined;
}

/** Inside the write that answered it. */
export function followAnswer(core: Core, { id, occurrence_id, attempt_id, state, operation }: Approval): void {
  if (attempt_id !== null || operation.kind !== 'publish') {
    return;
  }
  if (state === 'approved') {
    transition(core, occurrence_id, { state: 'queued' });
  } else if (state === 'denied' || state === 'expired') {
    const message = `Nothing was published: the approval ${id} ${state === 'denied' ? 'was denied' : 'expired'}.`;
    const end = { state: 'failed', reason: 'approval_denied', message } as const;
    transition(core, occurrence_id, closeIfAsked(core, getOccurrence(core, occurrence_id), end));
  }
}

function operationOf(publication: Publication): Operation {
  const { occurrence, binding, connector } = publication;
  const { artifact = null, tree_digest = null, changed = 0, changes = [] } = occurrence.result ?? {};
  const { command } = connector;
  return {
    kind: 'publish',
    title: `Publish the result with the connector "${binding.connector?.name}"`,
    command: command ? commandText(command) : `git-branch ${branchOf(publication)} in ${binding.workspace.source}`,
    paths: changes.map(({ path }) => path),
    input: { artifact, tree_digest, changed },
  };
}
