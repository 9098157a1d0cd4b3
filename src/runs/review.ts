import type { Admitted } from '../jobs/occurrences.js';
import { hasAgentStep, type Plan } from '../protocol/plan.js';
import { Halt } from './halt.js';

/** An agent's word is no evidence, so without a check only a person can call its work a success. */
export function needsReview(plan: Plan): boolean {
  return plan.acceptance.length === 0 && hasAgentStep(plan);
}

export function awaitReview({ id, task_id }: Admitted): Halt {
  return new Halt({
    state: 'waiting',
    reason: 'review',
    message: "The plan has no acceptance check, so a person must review the agent's work.",
    remedies: [
      `sal diff ${id}`,
      `sal tasks finish ${task_id} --exception-reason reviewed`,
      `sal continue ${id} --text TEXT`,
    ],
  });
}
