import { SalError } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import type { Call, Handlers } from '../../core/handlers.js';
import { readPage } from '../../core/pages.js';
import type { approvalMethods } from '../../protocol/approvals.js';
import { decideApproval } from '../approvals/approvals.js';
import { getApproval, toApproval } from '../approvals/records.js';
import { getOccurrence } from '../store.js';

export function approvalHandlers(core: Core): Handlers<typeof approvalMethods> {
  return {
    'approvals.list'({ offset, occurrence_id, all }) {
      const source = all ? 'approvals WHERE' : `approvals INDEXED BY one_pending_approval WHERE state = 'pending' AND`;
      const ofOccurrence = occurrence_id === undefined ? '? IS NULL' : 'occurrence_id = ?';
      const sql = `SELECT * FROM ${source} ${ofOccurrence} ORDER BY seq DESC`;
      return readPage(core.ledger, { sql, parameters: [occurrence_id], offset }, toApproval);
    },

    'approvals.inspect': ({ approval_id }) => ({ approval: getApproval(core, approval_id) }),
    'approvals.approve': ({ approval_id }, call) => answer(core, call, approval_id, 'approved'),
    'approvals.deny': ({ approval_id }, call) => answer(core, call, approval_id, 'denied'),
  };
}

function answer(core: Core, call: Call, id: string, state: 'approved' | 'denied') {
  return call.commit(() => {
    const { occurrence_id, expires_at, decided_at } = getApproval(core, id);
    call.control(getOccurrence(core, occurrence_id).session_id);
    if (decided_at === null && expires_at !== null && expires_at <= core.clock.now()) {
      throw new SalError('conflict', `The approval ${id} has expired.`, 'See `sal approvals list`.');
    }
    return { approval: decideApproval(core, id, state) };
  });
}
