import { formatDuration } from '../base/quantities.js';
import { hasSetup, type Plan, type Step, type TaskLimits } from '../protocol/plan.js';
import type { Attempt, Charges, CheckReceipt, RunResult, Task } from '../protocol/records.js';
import { turnsSpent } from './agent-limits.js';

export type Action = { kind: 'setup' | 'when' | 'verify' } | { kind: 'step'; step: Step; index: number };

type Tried = Pick<Attempt, 'kind' | 'step_key' | 'state'> & Partial<Pick<Attempt, 'id' | 'reopened_at'>>;

/** What has completed is not done again, unless an operator reopens it. Once every step has, all that is left is to verify. */
export function nextAction(plan: Plan, attempts: Tried[]): Action {
  const completed = attempts.filter((attempt) => attempt.state === 'completed' && !attempt.reopened_at);
  const isPlanned = { setup: hasSetup(plan), when: plan.when !== undefined };
  for (const kind of ['setup', 'when'] as const) {
    if (isPlanned[kind] && !completed.some((attempt) => attempt.kind === kind)) {
      return { kind };
    }
  }
  const index = plan.steps.findIndex(({ key }) => !completed.some((attempt) => attempt.step_key === key));
  const step = plan.steps[index];
  return step ? { kind: 'step', step, index } : { kind: 'verify' };
}

export function stepStates(plan: Plan, attempts: Tried[]): Task['steps'] {
  return plan.steps.map(({ key }) => {
    const state = attempts.findLast((attempt) => attempt.step_key === key && !attempt.reopened_at)?.state ?? 'pending';
    return { key, state: state === 'dispatched' ? 'running' : state };
  });
}

export interface Allowance {
  plan: Plan;
  limits: TaskLimits;
  charges: Charges;
  maxSteps: number;
}

export interface SpentLimit {
  message: string;
  /** An argument for `--extend` that would get past it. */
  extension: string;
}

/** The limit that forbids an action, if one does. */
export function spentLimit(action: Action, { plan, limits, charges, maxSteps }: Allowance): SpentLimit | undefined {
  if (action.kind === 'step' && action.index >= maxSteps) {
    const message = `The grant covers ${maxSteps} of the plan's ${plan.steps.length} steps.`;
    return { message, extension: `max_steps=${plan.steps.length}` };
  }
  if ((charges.runtime_ms ?? 0) >= limits.runtime_ms) {
    return runtimeSpent(limits);
  }
  const turns = action.kind === 'step' && action.step.instruction !== undefined && turnsSpent(limits, charges);
  if (turns) {
    return turns;
  }
  const checks = action.kind === 'step' ? action.step.checks : action.kind === 'verify' ? plan.acceptance : [];
  return checks.length > 0 ? verificationsSpent(limits, charges) : undefined;
}

export function runtimeSpent({ runtime_ms }: TaskLimits): SpentLimit {
  const message = `The task has used its ${formatDuration(runtime_ms)} of running time.`;
  return { message, extension: `runtime_ms=${Math.max(2 * runtime_ms, 60_000)}` };
}

export function verificationsSpent({ verification_runs }: TaskLimits, charges: Charges): SpentLimit | undefined {
  if ((charges.verification_runs ?? 0) < verification_runs) {
    return undefined;
  }
  const message = `The task has used all ${verification_runs} of its verification runs.`;
  return { message, extension: `verification_runs=${2 * verification_runs}` };
}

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
  const isAdmitted = ({ attempt_id }: Pick<CheckReceipt, 'attempt_id'>) =>
    plan.verify !== 'clean' || attempts.some(({ id, kind }) => id === attempt_id && kind === 'verify');
  for (const { key } of plan.acceptance) {
    const receipt = onResult.findLast((candidate) => candidate.check_key === key && isAdmitted(candidate));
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
