import { hasAgentStep, type Plan } from '../protocol/plan.js';
import { Halt } from '../runs/halt.js';
import type { Run } from './run.js';

/** An agent's word is no evidence, so without a check only a person can call its work a success. */
export function needsReview(plan: Plan): boolean {
  return plan.acceptance.length === 0 && hasAgentStep(plan);
}

/** Checks can't tell an agent that had nothing to do from one that did nothing, so such a success says what it is. */
export function idleSuccess({ plan, root: { result } }: Run): Halt | undefined {
  const message = 'The agent changed no file: the checks pass on the workspace as it was.';
  const isIdle = hasAgentStep(plan) && result?.tree_digest && result.changed === 0;
  return isIdle ? new Halt({ state: 'succeeded', message, resolved: true }) : undefined;
}

export function awaitReview({ occurrence: { id, task_id }, plan }: Run): Halt {
  const unpublished = plan.connector ? ' Only checked work is published, so its connector will not run.' : '';
  return new Halt({
    state: 'waiting',
    reason: 'review',
    message: `The plan has no acceptance check, so a person must review the agent's work.${unpublished}`,
    remedies: [
      `sal diff ${id}`,
      `sal tasks finish ${task_id} --exception-reason reviewed`,
      `sal continue ${id} --text TEXT`,
    ],
  });
}
