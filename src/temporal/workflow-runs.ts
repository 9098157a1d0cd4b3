import { Context } from '@temporalio/activity';
import type { Call, WorkflowRun } from './contract.js';

/* What Temporal knows of the workflow that an activity serves. Only an activity can ask: a replay would get other answers. */

/** Of gRPC's codes, and of Temporal's WorkflowExecutionStatus. */
const notFound = 5;
const [terminated, timedOut] = [5, 7];

export function wasReset({ originalRunId }: Pick<Call, 'originalRunId'>): boolean {
  return Context.current().info.workflowExecution?.runId !== originalRunId;
}

/** Whether this parent, or one above it, is a retry or a reset. Its earlier self may have had a child that ran the plan. */
export async function isRepeated(parent: WorkflowRun | undefined): Promise<boolean> {
  const start = parent && (await startOf(parent));
  if (!start) {
    return false;
  }
  if ((start.attempt ?? 1) > 1 || start.originalExecutionRunId !== parent.runId) {
    return true;
  }
  // As for a call, what follows continuing as new is new work.
  return !start.continuedExecutionRunId && isRepeated((start.parentWorkflowExecution ?? undefined) as WorkflowRun);
}

/** Undefined once Temporal no longer keeps the history. */
async function startOf(execution: WorkflowRun) {
  const { client, info } = Context.current();
  try {
    const request = { namespace: info.namespace, execution, maximumPageSize: 1 };
    const { history } = await client.workflowService.getWorkflowExecutionHistory(request);
    return history?.events?.[0]?.workflowExecutionStartedEventAttributes;
  } catch (error) {
    if ((error as { code?: number }).code !== notFound) {
      throw error;
    }
    return undefined;
  }
}

/**
 * Whether the workflow was terminated or has timed out, so that none of its code will cancel the run. Temporal forgets
 * an activity in the same way when a heartbeat was late, and terminates a workflow to reset it. Both come back for the run.
 */
export async function wasCutOff(): Promise<boolean> {
  const { client, info, cancellationDetails } = Context.current();
  if (!cancellationDetails?.notFound) {
    return false;
  }
  const describe = async (execution?: Partial<WorkflowRun>) =>
    (await client.workflowService.describeWorkflowExecution({ namespace: info.namespace, execution }))
      .workflowExecutionInfo;
  const own = await describe(info.workflowExecution);
  if (own?.status !== terminated) {
    return own?.status === timedOut;
  }
  const latest = await describe({ workflowId: info.workflowExecution?.workflowId });
  return latest?.firstRunId !== own.firstRunId || latest?.status === terminated;
}
