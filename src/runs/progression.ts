import { hasSetup, type Plan, type Step } from '../protocol/plan.js';
import type { Attempt, Task } from '../protocol/records.js';

export type Action = { kind: 'setup' | 'when' | 'verify' } | { kind: 'step'; step: Step; index: number };

export type Tried = Pick<Attempt, 'kind' | 'step_key' | 'state'> & Partial<Pick<Attempt, 'id' | 'reopened_at'>>;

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
