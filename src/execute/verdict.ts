import { hasAgentStep, type Plan } from '../protocol/plan.js';
import { attemptsOf } from '../runs/attempts.js';
import { shortfalls } from '../runs/evidence.js';
import { completed, type Outcome, trouble } from '../runs/life/outcomes.js';
import { reasons } from '../runs/life/reasons.js';
import { nextAction } from '../runs/progression.js';
import type { LiveAttempt } from './live-attempt.js';
import type { Run } from './run.js';

/** The verdict, if this attempt brought the last of the evidence. Otherwise the run goes on. */
export function judge({ run, id, action, receipts }: LiveAttempt): Outcome {
  const attempts = attemptsOf(run.core, run.occurrence.id).map((attempt) =>
    attempt.id === id ? { ...attempt, state: 'completed' as const } : attempt,
  );
  const isAllIn = nextAction(run.plan, attempts).kind === 'verify' && run.plan.acceptance.length === 0;
  if (action.kind !== 'verify' && !isAllIn) {
    return completed;
  }
  const fresh = receipts.map((receipt) => ({ ...receipt, voided_at: null }));
  const missing = shortfalls(run.plan, { attempts, result: run.root.result, receipts: fresh });
  if (missing[0]) {
    return trouble(missing[0].reason, missing.map(({ message }) => message).join(' '));
  }
  if (mustPublish(run)) {
    // Success is for the connector to confirm.
    return completed;
  }
  return needsReview(run.plan) ? unchecked(run.plan) : verified(run);
}

/** Whether success must wait for a connector. `git-branch` has nothing to do for an empty diff, unless that undoes a branch. */
export function mustPublish({ binding: { connector, reply }, plan, root }: Run): boolean {
  const isIdle = connector?.builtin && !root.result?.artifact && !reply?.branch;
  return connector !== undefined && !needsReview(plan) && !isIdle;
}

/** An agent's word is no evidence, so without a check only a person can call its work a success. */
function needsReview(plan: Plan): boolean {
  return plan.acceptance.length === 0 && hasAgentStep(plan);
}

function unchecked({ connector }: Plan): Outcome {
  const unpublished = connector ? ' Only checked work is published, so its connector will not run.' : '';
  return { kind: 'unchecked', message: reasons.review.message + unpublished };
}

/** Checks can't tell an agent that had nothing to do from one that did nothing, so such a success says what it is. */
function verified({ plan, root: { result } }: Run): Outcome {
  const message = 'The agent changed no file: the checks pass on the workspace as it was.';
  const isIdle = hasAgentStep(plan) && result?.tree_digest && result.changed === 0;
  return isIdle ? { kind: 'verified', message } : { kind: 'verified' };
}
