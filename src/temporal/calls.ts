import {
  ApplicationFailure,
  CancellationScope,
  isCancellation,
  proxyActivities,
  workflowInfo,
} from '@temporalio/workflow';
import {
  failureTypes,
  type Placement,
  type SalActivities,
  type SalRunInput,
  type SalRunOptions,
  type SalRunResult,
} from './contract.js';

/* This runs inside workflows, and is replayed from their histories: the order of its activities must not change. */

const defaultLostAfterMs = 120_000;
const longestHeartbeatTimeoutMs = 15_000;
const yearMs = 365 * 86_400_000;
const retry = { initialInterval: 200, maximumInterval: 5000 };

/** Temporal gives each run of a workflow its own copy of a module's variables. */
let calls = 0;

/** Runs a plan at most once, on a host with a free slot. Start it as a workflow, or call it inside one. */
export async function salRun(input: SalRunInput, options?: SalRunOptions): Promise<SalRunResult> {
  const placement = await chooseHost(input, options);
  return runOnHost(placement, input.plan, options);
}

/** The first half of `salRun`: waits for a host with a free slot, and starts nothing. Each call is new work. */
export async function chooseHost(input: SalRunInput, options?: SalRunOptions): Promise<Placement> {
  const { attempt, firstExecutionRunId, originalExecutionRunId, continuedFromExecutionRunId, parent } = workflowInfo();
  const { taskQueue } = settle(options);
  if (attempt > 1) {
    throw refusal('A retried workflow may not choose a host: an earlier attempt may have run the plan on another.');
  }
  const call = {
    firstRunId: firstExecutionRunId,
    originalRunId: originalExecutionRunId,
    number: ++calls,
    ...(parent && !continuedFromExecutionRunId && { parent: { workflowId: parent.workflowId, runId: parent.runId } }),
  };
  const fleet = proxyActivities({ taskQueue, startToCloseTimeout: 10_000, retry }) as unknown as SalActivities;
  try {
    return await fleet.salChooseHost(input, call);
  } catch (error) {
    throw refusalIn(error) ?? error;
  }
}

/** The second half. With the same placement it finds the same run, so it may be called again after an unknown outcome. */
export async function runOnHost(
  placement: Placement,
  plan: SalRunInput['plan'],
  options?: SalRunOptions,
): Promise<SalRunResult> {
  const { lostAfterMs } = settle(options);
  const request = { placement, plan, lostAfterMs };
  const host = proxyActivities({
    taskQueue: placement.taskQueue,
    // This bounds each attempt's wait for the worker, and is the one timeout that Temporal never retries.
    scheduleToStartTimeout: lostAfterMs,
    heartbeatTimeout: Math.min(lostAfterMs, longestHeartbeatTimeoutMs),
    // Temporal demands a bound. The plan's own limits are the real one.
    startToCloseTimeout: 10 * yearMs,
    cancellationType: 'TRY_CANCEL',
    retry,
  }) as unknown as SalActivities;
  try {
    return await host.salRunOnHost(request);
  } catch (error) {
    if (!isCancellation(error)) {
      throw refusalIn(error) ?? unknownOutcome(placement, error);
    }
    // An activity of its own, because one that is between two attempts is cancelled without its worker hearing of it.
    await CancellationScope.nonCancellable(() => host.salCancelOnHost(request)).catch((failure: unknown) => {
      throw unknownOutcome(placement, failure);
    });
    throw error;
  }
}

function settle(options?: SalRunOptions): Required<SalRunOptions> {
  const { workflowType, taskQueue: own } = workflowInfo();
  const usual = workflowType === 'salRun' ? own : 'sal';
  const { taskQueue = usual, lostAfterMs = defaultLostAfterMs, ...others } = options ?? {};
  const [unknown] = typeof (options ?? {}) === 'object' ? Object.keys(others) : [options];
  if (unknown !== undefined) {
    throw refusal(`${JSON.stringify(unknown)} is not an option. Give an object with taskQueue or lostAfterMs.`);
  }
  if (typeof taskQueue !== 'string' || taskQueue === '') {
    throw refusal('taskQueue must be the name of a task queue.');
  }
  if (!Number.isSafeInteger(lostAfterMs) || lostAfterMs < 1000 || lostAfterMs > yearMs) {
    throw refusal('lostAfterMs must be a whole number of milliseconds, from a second to a year.');
  }
  return { taskQueue, lostAfterMs };
}

function refusal(message: string): Error {
  return ApplicationFailure.nonRetryable(message, failureTypes.refused);
}

/** Temporal wraps what an activity threw, or its timeout, in a failure that says only that the activity failed. */
function causeOf(error: unknown) {
  return ((error as Error).cause ?? error) as Error & { type?: string; timeoutType?: string };
}

function refusalIn(error: unknown): Error | undefined {
  const cause = causeOf(error);
  return cause.type === failureTypes.refused ? cause : undefined;
}

function unknownOutcome(placement: Placement, error: unknown): Error {
  const { host, key } = placement;
  const { timeoutType, message } = causeOf(error);
  return ApplicationFailure.nonRetryable(
    `The outcome on ${host} is unknown. ${timeoutType ? 'Its worker was lost.' : message} ` +
      `No other host will run the plan. On that one, see \`sal runs --search ${key}\`.`,
    failureTypes.unknown,
    placement,
  );
}
