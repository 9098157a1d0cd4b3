import { ApplicationFailure, continueAsNew, executeChild, proxyActivities, workflowInfo } from '@temporalio/workflow';
import { chooseHost, runOnHost, salRun } from 'sal-host/temporal';

/** Two calls at once, and then two more in the next run. */
export async function generations(input, earlier) {
  const results = await Promise.all([salRun(input), salRun(input)]);
  return earlier ? [...earlier, ...results] : continueAsNew(input, results);
}

export async function failsAfterwards(input) {
  await salRun(input);
  throw ApplicationFailure.retryable('Try the whole workflow again.');
}

/** Runs `salRun` as a child, or as a grandchild, and then asks for a retry. A refusal is its result. */
export async function failsAfterChild(input, depth) {
  const [type, taskQueue] = depth > 1 ? ['parentOfRun', 'own'] : ['salRun', 'sal'];
  const refusal = await executeChild(type, { taskQueue, args: [input] }).then(
    () => undefined,
    (error) => error.cause.cause ?? error.cause,
  );
  if (refusal) {
    return [workflowInfo().attempt, refusal.type];
  }
  throw ApplicationFailure.retryable('Try the whole workflow again.');
}

export function parentOfRun(input) {
  return executeChild('salRun', { taskQueue: 'sal', args: [input] });
}

export function choose(input) {
  return chooseHost(input);
}

export function cancelAt(placement, plan) {
  const host = proxyActivities({ taskQueue: placement.taskQueue, startToCloseTimeout: 60_000 });
  return host.salCancelOnHost({ placement, plan, lostAfterMs: 60_000 });
}

export function runAt(placement, plan, options) {
  return runOnHost(placement, plan, options);
}
