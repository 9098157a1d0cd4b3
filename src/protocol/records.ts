import type { occurrenceStates } from '../base/occurrence-states.js';
import type { PublishedBranch } from '../workspace/git/branch-line.js';
import type { GitFacts } from '../workspace/git/facts.js';
import type { AgentPolicy, AgentRoute, DailyCap } from './agent-settings.js';
import type { Connector, Effect } from './effects.js';
import type { ExecutorProfile } from './executor-profile.js';
import type { Plan, TaskLimits } from './plan.js';

export interface Session {
  id: string;
  cwd: string;
  task_id: string | null;
  /** Whether an interactive client holds it now. */
  controlled: boolean;
  created_at: number;
}

export type OccurrenceState = (typeof occurrenceStates)[number];

/** Everything that settings decide about a job, resolved to values. */
export interface Scope {
  executor: ExecutorProfile & { name: string };
  /** These two only for a plan with an agent step. */
  agent?: AgentRoute & { name: string };
  policy?: AgentPolicy & { name: string };
  connector?: Connector & { name: string };
}

export interface BoundWorkspace {
  source: string;
  /** The capture. Null for work that runs in the source itself. */
  tree_digest: string | null;
  /** The artifact with this capture's mtimes, where the same tree was first stored with others. */
  times?: string;
  /** The commit that the capture is a clean copy of, where a connector needs to know. */
  commit?: string;
  /** What git said of the source at the capture. */
  git?: GitFacts;
  files: number;
  bytes: number;
}

/** What a reply takes over from the run that it answers. It is a copy, because that run may be pruned first. */
export interface BoundReply {
  to: string;
  /** The run that began the chain, which is no reply itself. */
  first: string;
  /** The new instruction. */
  text: string;
  /** One for each earlier run, oldest first: what it was asked besides its plan, and the agent's last answer. */
  exchanges: { asked: string; answered: string }[];
  /** Why the run that it answers had failed or was blocked. */
  setback?: string;
  /** The result that the root starts with, and the root that made it. Absent if nothing had changed. */
  start?: { result: string; workedIn: string };
  /** The last that `git-branch` published for the earlier runs. */
  branch?: PublishedBranch;
}

/** What was reviewed. */
export interface Binding extends Scope {
  version: 1;
  plan: Plan;
  plan_digest: string;
  workspace: BoundWorkspace;
  /** PATH and the locale, as they were when the job was defined. */
  environment: Record<string, string>;
  /** Where those entries of PATH led that went through a link. */
  path_targets?: Record<string, string>;
  max_steps: number;
  compact: boolean;
  /** Patterns that this job adds to its policy. */
  allow?: string[];
  daily_cap?: DailyCap;
  reply?: BoundReply;
}

export interface Job {
  id: string;
  name: string;
  revision: number;
  /** `idle` until it is triggered, and then the state of its occurrence. */
  state: 'idle' | OccurrenceState;
  reason: string | null;
  task_id: string;
  session_id: string;
  occurrence_id: string | null;
  binding_digest: string;
  created_at: number;
}

export interface RunResult {
  /** The capture with the changes that count: not `.git`, ignored files or what checks wrote. Null in place. */
  tree_digest: string | null;
  /** The changed files. Null when nothing changed. */
  artifact: string | null;
  changed: number;
  /** The first hundred. */
  changes: { path: string; change: 'added' | 'modified' | 'deleted' }[];
  /** Changes to ignored files, which are not part of the result. Absent in place. */
  ignored_changed?: number;
  /** The first twenty. */
  ignored_changes?: RunResult['changes'];
  deliverables: { path: string; sha256: string | null }[];
  /** The first hundred. */
  protected_changes: string[];
}

export interface RunOutputs {
  /** Null when no file was kept. */
  artifact: string | null;
  files: number;
  bytes: number;
  /** Why some were not kept. The first twenty. */
  warnings: string[];
}

/** Why a run that is in line has not started. */
export interface Wait {
  cause: 'slot' | 'lock' | 'predecessor' | 'time';
  /** The time that it was put off to. */
  until?: number;
  lock?: string;
  /** The run that has that lock. */
  held_by?: string;
  /** The run that gets the lock first, or the predecessor. */
  behind?: string;
}

export interface Occurrence {
  id: string;
  key: string;
  name: string;
  state: OccurrenceState;
  reason: string | null;
  message: string | null;
  root: string;
  session_id: string;
  task_id: string | null;
  job_id: string | null;
  definition_id: string | null;
  /** The run that `sal retry` made this one from. */
  retry_of: string | null;
  /** The run that `sal reply` made this one from. */
  reply_to: string | null;
  locks: string[];
  priority: number;
  /** When a run that was put off, or that waits for a retry or a quota, goes on. */
  wake_at: number | null;
  /** For a run that is in line, in the replies that show runs. */
  waits_for?: Wait;
  result: RunResult | null;
  /** Null until the files that its plan names under `outputs` have been looked for. */
  outputs: RunOutputs | null;
  /** Why an operator finished it, and the evidence that was missing. */
  exception: { reason: string; missing: string[] } | null;
  /** Of a cancelled run: why it had failed or was blocked. */
  failure: { reason: string; message: string | null } | null;
  /** The running time of its attempts, without waits. While it runs, this is a few seconds behind. */
  runtime_ms: number;
  /** When its present result was last applied. */
  applied_at: number | null;
  created_at: number;
  started_at: number | null;
  ended_at: number | null;
  resolved_at: number | null;
}

/** What an attempt's processes used. All is null for one that ended before its first sample. */
export interface Measured {
  /** Bytes. */
  peak_memory: number | null;
  cpu_ms: number | null;
  /** A sample is approximate. */
  measured_by: 'cgroup' | 'sampled' | null;
}

export interface Attempt extends Measured {
  id: string;
  occurrence_id: string;
  worker_id: string;
  kind: 'setup' | 'when' | 'step' | 'verify' | 'effect';
  step_key: string | null;
  state: 'dispatched' | 'completed' | 'failed' | 'interrupted' | 'cancelled';
  reason: string | null;
  exit_code: number | null;
  /** Where its output begins in the occurrence's log. */
  log_offset: number;
  runtime_ms: number;
  started_at: number;
  ended_at: number | null;
  /** When an operator sent its completed step back to the agent. */
  reopened_at: number | null;
}

export interface CheckReceipt {
  attempt_id: string;
  check_key: string;
  tree_digest: string | null;
  passed: boolean;
  exit_code: number | null;
  message: string | null;
  checked_at: number;
  voided_at: number | null;
}

export type Extensions = Partial<TaskLimits & { max_steps: number }>;
export type Charges = Partial<Record<keyof TaskLimits, number>>;

export type UsageBasis = 'reported' | 'estimated' | 'unknown';

/** The charges for an agent's turns, by how they are known. `unknown` is the reservation of turns with no report. */
export interface AgentUsage extends Record<'tokens' | 'cost_usd', Record<UsageBasis, number>> {
  /** Tokens read from the provider's cache. `tokens` includes them unless the route has `countCacheReads: false`. */
  cache_reads: number;
  /** Those that took a turn, the latest last. */
  models: string[];
}

export interface Task {
  id: string;
  session_id: string;
  revision: number;
  /** `pending` until its job is triggered, and then the state of the occurrence. */
  state: 'pending' | OccurrenceState;
  reason: string | null;
  job_id: string | null;
  occurrence_id: string | null;
  plan: Plan;
  steps: { key: string; state: 'pending' | 'running' | Exclude<Attempt['state'], 'dispatched'> }[];
  /** The plan's limits, with any that an operator extended. */
  limits: TaskLimits;
  extensions: Extensions;
  charges: Charges;
  /** Null until an agent has taken a turn. */
  usage: AgentUsage | null;
  /** The last thing that its agent said at the end of a turn, with secrets masked. */
  answer: string | null;
  attempts: Attempt[];
  receipts: CheckReceipt[];
  created_at: number;
}

export interface LedgerEvent {
  seq: number;
  at: number;
  type: string;
  task_id: string | null;
  occurrence_id: string | null;
  data: Record<string, unknown>;
}

export interface DaemonStatus {
  pid: number | null;
  supervisor_pid: number | null;
  ready: boolean;
  reason: string | null;
  schema: number | null;
  version: string;
}

/** Sent as a `progress` notification while a request does long work. */
export interface Progress {
  phase: string;
  done: number;
  total: number | null;
}

export interface RunRecords {
  occurrence: Occurrence;
  job: Job | null;
  task: Task | null;
  /** Null until its connector is called. */
  effect: Effect | null;
  /** Of a run that `sal reply` made: its new instruction. */
  reply_text?: string;
}
