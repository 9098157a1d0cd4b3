import { digestOf } from '../../base/digest.js';
import { commandText } from '../../base/shell-words.js';
import type { Operation } from '../../protocol/approvals.js';
import { requestApproval } from '../../runs/approvals/approvals.js';
import { branchRequest } from './branch-request.js';
import type { Publication } from './connector-call.js';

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

function operationOf(publication: Publication): Operation {
  const { occurrence, binding, connector } = publication;
  const { artifact = null, tree_digest = null, changed = 0, changes = [] } = occurrence.result ?? {};
  const { command } = connector;
  return {
    kind: 'publish',
    title: `Publish the result with the connector "${binding.connector?.name}"`,
    command: command ? commandText(command) : describeBranch(publication),
    paths: changes.map(({ path }) => path),
    input: { artifact, tree_digest, changed },
  };
}

function describeBranch(publication: Publication): string {
  const { branch, earlier, source } = branchRequest(publication);
  return `git-branch ${earlier ? `${earlier.name}, or else ` : ''}${branch} in ${source}`;
}
