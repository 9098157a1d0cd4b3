import type { Core } from '../../core/core.js';
import { Deadlines } from '../../core/deadlines.js';
import { decideApproval } from './approvals.js';

/** Expires the approvals that nobody answers in time. */
export function approvalLapse(core: Core): Deadlines {
  const deadlines = new Deadlines(core, {
    doing: 'Expiring an approval',
    soonest: () =>
      core.ledger.get(
        `SELECT id, expires_at AS at FROM approvals INDEXED BY one_pending_approval
         WHERE state = 'pending' AND expires_at IS NOT NULL ORDER BY expires_at LIMIT 1`,
      ),
    act: (id) => decideApproval(core, id, 'expired'),
  });
  core.signals.on('approval', () => deadlines.arm());
  return deadlines;
}
