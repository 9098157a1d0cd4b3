import type { Plan } from '../protocol/plan.js';
import type { CheckReceipt, RunResult } from '../protocol/records.js';
import { stepStates, type Tried } from './progression.js';

export interface Shortfall {
  reason: 'incomplete' | 'check_failed' | 'deliverable_missing' | 'protected_changed';
  message: string;
}

export interface Evidence {
  attempts: Tried[];
  result: RunResult | null;
  receipts: Omit<CheckReceipt, 'checked_at'>[];
}

/** What stands between the evidence and success. Only an empty list is a success. */
export function shortfalls(plan: Plan, { attempts, result, receipts }: Evidence): Shortfall[] {
  const found: Shortfall[] = [];
  for (const { key } of stepStates(plan, attempts).filter((step) => step.state !== 'completed')) {
    found.push({ reason: 'incomplete', message: `Step "${key}" has not completed.` });
  }
  if (result?.protected_changes.length) {
    const allowed = plan.only ? ` Only these may change: ${plan.only.slice(0, 10).join(', ') || 'none'}.` : '';
    const message = `Protected paths changed: ${result.protected_changes.slice(0, 10).join(', ')}.${allowed}`;
    found.push({ reason: 'protected_changed', message });
  }
  const onResult = receipts.filter((receipt) => !receipt.voided_at && receipt.tree_digest === result?.tree_digest);
  // A step's own checks run in the first root, so they can't stand for a clean verification.
  const counts = ({ attempt_id }: Pick<CheckReceipt, 'attempt_id'>) =>
    plan.verify !== 'clean' || attempts.some(({ id, kind }) => id === attempt_id && kind === 'verify');
  for (const { key } of plan.acceptance) {
    const receipt = onResult.findLast((candidate) => candidate.check_key === key && counts(candidate));
    if (!receipt?.passed) {
      found.push({ reason: 'check_failed', message: receipt?.message ?? `Check "${key}" has not run on the result.` });
    }
  }
  for (const path of plan.deliverables) {
    if (!result?.deliverables.some((deliverable) => deliverable.path === path && deliverable.sha256)) {
      found.push({ reason: 'deliverable_missing', message: `The deliverable ${path} is missing.` });
    }
  }
  return found;
}
