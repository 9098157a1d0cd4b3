import type { PlanInput } from '../protocol/plan.js';
import type { Occurrence, Progress } from '../protocol/records.js';

/* What workflows and workers exchange. It is kept in Temporal's histories, so fields are only ever added. */

export interface SalRunInput {
  /** A directory on the host, under the worker's `--cwd`. A relative one starts from there. */
  cwd: string;
  plan: PlanInput;
}

export interface SalRunOptions {
  /** The queue that the hosts have joined. By default `sal`, or the queue that a `salRun` workflow was started on. */
  taskQueue?: string;
  /** How long the chosen host may be away before the outcome is declared unknown. Two minutes by default. */
  lostAfterMs?: number;
}

export interface SalRunResult {
  host: string;
  occurrence: Occurrence;
}

/** Which call of which workflow it is. An activity knows the namespace and the workflow's id by itself. */
export interface Call {
  firstRunId: string;
  /** The run that began this history. Continuing as new changes it, and a reset doesn't. */
  originalRunId: string;
  /** Counts the calls of that run, from 1. */
  number: number;
  /** The workflow that started this one as a child, unless this one has continued as new since. */
  parent?: WorkflowRun;
}

export interface WorkflowRun {
  workflowId: string;
  runId: string;
}

/** The one host that may run a call, and the key that it runs under there. */
export interface Placement {
  host: string;
  taskQueue: string;
  key: string;
  /** The run's name, which is the workflow's id. */
  name: string;
  /** With its links resolved, because a key is spent for one real directory. */
  cwd: string;
  /** A ledger of another epoch may have forgotten the key. */
  epoch: string;
  originalRunId: string;
}

export interface HostRequest {
  placement: Placement;
  plan: PlanInput;
  lostAfterMs: number;
}

/** The details of a heartbeat. */
export interface SalProgress {
  host: string;
  key: string;
  occurrence_id?: string;
  state?: Occurrence['state'];
  /** The step or check that is under way. */
  attempt?: { kind: string; step_key: string | null };
  /** The capture, or the making of the root. */
  progress?: Progress;
}

export interface SalActivities {
  /** On the shared queue. It starts nothing. */
  salChooseHost(input: SalRunInput, call: Call): Promise<Placement>;
  /** On the host's own queue, like the next. It starts the run or finds it, and follows it until it stops. */
  salRunOnHost(request: HostRequest): Promise<SalRunResult>;
  salCancelOnHost(request: HostRequest): Promise<SalRunResult>;
}

/** The `type` of each `ApplicationFailure` that a call can end in. Temporal retries neither. */
export const failureTypes = {
  /** This call started nothing. */
  refused: 'SalRefused',
  /** The run may not have started, may have ended, or may be going on. */
  unknown: 'SalOutcomeUnknown',
} as const;
