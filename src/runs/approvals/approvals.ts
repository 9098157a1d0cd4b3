import { allowOptions } from '../../base/shell-words.js';
import type { Core } from '../../core/core.js';
import type { Approval } from '../../protocol/approvals.js';
import { apply } from '../life/apply.js';
import { type Answer, type ApprovalRequest, recordDecision, recordRequest } from './records.js';

/** Inside a write: asks a person, and leaves the run `waiting`. If the run moves on before the answer, this is void. */
export function requestApproval(core: Core, request: ApprovalRequest): Approval {
  const approval = recordRequest(core, request);
  const { id, summary, allow } = approval;
  const advice = allow.length > 0 ? ` (${allowOptions(allow)} would have covered it)` : '';
  apply(core, approval.occurrence_id, { type: 'asked', question: `${id} asks to ${summary}${advice}` });
  return approval;
}

/** Inside a write. */
export function decideApproval(core: Core, id: string, answer: Answer): Approval {
  const approval = recordDecision(core, id, answer);
  apply(core, approval.occurrence_id, { type: 'answered', approvalId: id, answer });
  return approval;
}
