import { ApplicationFailure, continueAsNew } from '@temporalio/workflow';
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

export function choose(input) {
  return chooseHost(input);
}

export function runAt(placement, plan, options) {
  return runOnHost(placement, plan, options);
}
