import * as z from '../base/zod.js';
import { dailyCap } from './agent-settings.js';
import type { LogPage } from './jobs.js';
import {
  absolutePath,
  callerEnvironment,
  id,
  label,
  mutation,
  offset,
  type Page,
  positive,
  query,
  text,
  waitMs,
} from './method.js';

const entryState = z.enum(['queued', 'running', 'completed', 'failed']);

export type EntryState = z.output<typeof entryState>;
export type FailureReason = 'user-cancelled' | 'abandoned' | 'runner-error' | 'report-invalid' | 'job-file-missing';

export interface Entry {
  id: string;
  /** The real path of its project. */
  project: string;
  action: string;
  action_version: string;
  mode: 'local' | 'invocation-template';
  /** Relative to the project. Null for a batch. */
  node: string | null;
  content_hash: string;
  state: EntryState;
  reason: FailureReason | null;
  error: string | null;
  priority: number;
  ttl_seconds: number;
  /** The job file. Null for a local action. */
  file: string | null;
  /** The drain that took it, if one did. */
  drain_id: string | null;
  created_at: number;
  claimed_at: number | null;
  expires_at: number | null;
  finished_at: number | null;
}

export interface EntryDetail extends Entry {
  nodes: string[];
  report: unknown;
  /** What the agent's turn was charged, if the daemon had one take it. */
  usage: Record<string, unknown> | null;
}

/** One `queue run`. */
export interface Drain {
  id: string;
  project: string;
  limits: DrainRequest['limits'];
  charges: Record<'requests' | 'tokens' | 'cost_usd', number>;
  started: number;
  completed: number;
  failed: number;
  /** How many entries of the project are queued now. */
  queued: number;
  /** Why it starts no more. `empty` is when no entry is left that it can run, and `agent` when the agent can't be used. */
  reason: 'empty' | 'max' | 'limit' | 'agent' | 'interrupted' | 'error' | null;
  message: string | null;
  started_at: number;
  finished_at: number | null;
}

export interface EntryEvent {
  type: string;
  at: number | null;
  entry_id: string;
  entry: Entry & Partial<EntryDetail>;
}

export interface DrainPage {
  drain: Drain;
  events: EntryEvent[];
  cursor: number;
}

/** What an action last reported of a node. */
export interface NodeReport extends Pick<Entry, 'action' | 'action_version' | 'content_hash'> {
  node: string;
  entry_id: string;
  finished_at: number;
  /** The node or the action has changed since, or the action is gone. */
  stale: boolean;
  report: unknown;
}

/** The lists hold the first thousand of each. */
export interface FanOut {
  submitted: number;
  refused: number;
  /** How many were left out because of `changed`. */
  unchanged: number;
  /** How many queued entries `changed` found obsolete. */
  cancelled: number;
  entries: Entry[];
  duplicates: { node: string | null; entry_id: string }[];
  warnings: string[];
}

/** Ten years, which keeps every deadline a safe integer. */
export const mostTtlSeconds = 315_360_000;
export const ttlSeconds = z.int().min(1).max(mostTtlSeconds);

const submission = {
  cwd: absolutePath,
  action: id,
  force: z.boolean().default(false),
  ttl_seconds: ttlSeconds.optional(),
  priority: z.int().optional(),
};

const selection = {
  /** Expressions, as `sal graph list --filter` takes them. */
  filter: z.array(text.max(4096)).max(64).optional(),
  /** Leaves out the work that has a completed report with the same content hash, and cancels obsolete entries. */
  changed: z.boolean().optional(),
};

const runnerResult = {
  entry_id: id,
  nonce: z.string().max(1000),
  status: z.enum(['completed', 'failed']),
  report: z.unknown().optional(),
  error: z.string().optional(),
};

const agentChoices = {
  cwd: absolutePath,
  agent: id.optional(),
  executor: label.optional(),
  policy: label.optional(),
  model: label.optional(),
  environment: callerEnvironment,
};

const drainRequest = {
  ...agentChoices,
  /** Without it, until none is left. */
  max: positive.optional(),
  concurrency: positive.max(32).default(1),
  limits: dailyCap.extend({ runtime_ms: positive.optional() }).default({}),
  /** Without it, the drain starts entries only while a connection that called `queue.follow` is open. */
  detach: z.boolean().default(false),
};

export type AgentChoices = z.output<z.ZodObject<typeof agentChoices>>;
export type DrainRequest = z.output<z.ZodObject<typeof drainRequest>>;
/** Without `node`, it is of every node that meets the preconditions. */
export type Submission = z.output<z.ZodObject<typeof submission & typeof selection>> & { node?: string };
export type RunnerResult = z.output<z.ZodObject<typeof runnerResult>>;

export const queueMethods = {
  /** `node` is relative to the project, or absolute. */
  'queue.submit': mutation({ ...submission, node: text.min(1).max(4096) }).returns<{
    entry: Entry;
    warnings: string[];
  }>(),
  'queue.submit_all': mutation({ ...submission, ...selection }).returns<FanOut>(),
  /** The only reply that holds a nonce. `entry` is null when nothing is queued. */
  'queue.claim': mutation({ cwd: absolutePath, action: id.optional() }).returns<{
    entry: (Entry & { nonce: string }) | null;
  }>(),
  'queue.record': mutation(runnerResult).returns<{ entry: Entry }>(),
  /** Claims the next entry that the daemon can run, and starts it. Prompt actions need `agent`. */
  'queue.run': mutation(agentChoices).returns<{ entry: Entry | null }>(),
  /** Reaps, and then runs one entry after another. `events` are those of the first thousand that it reaped. */
  'queue.drain': mutation(drainRequest).returns<DrainPage>(),
  /** The claims and ends of a drain's entries after a cursor. It has all been read when a finished drain gives none. */
  'queue.follow': query({ drain_id: id, after: offset, wait_ms: waitMs }).returns<DrainPage>(),
  'queue.log': query({ entry_id: id, offset, raw: z.boolean().optional(), wait_ms: waitMs }).returns<LogPage>(),
  'queue.cancel': mutation({ entry_id: id }).returns<{ entry: Entry }>(),
  'queue.cancel_all': mutation({ cwd: absolutePath }).returns<{ cancelled: number }>(),
  /** Fails a thousand expired entries at most. */
  'queue.reap': mutation({ cwd: absolutePath }).returns<{ reaped: number; entries: Entry[] }>(),
  'queue.prune': mutation({ cwd: absolutePath, older_than_ms: z.int().min(0).default(0) }).returns<{
    pruned: number;
  }>(),
  /** Newest first. Without `cwd`, the entries of all projects. */
  'queue.list': query({
    cwd: absolutePath.optional(),
    state: entryState.optional(),
    action: id.optional(),
    offset,
  }).returns<Page<Entry>>(),
  /** With `wait_ms`, it waits for the entry to finish. */
  'queue.show': query({ entry_id: id, wait_ms: waitMs }).returns<{ entry: EntryDetail }>(),
  'queue.preview': query({ entry_id: id }).returns<{ entry: Entry; text: string }>(),
  /** Without `cwd`, the counts of all projects. */
  'queue.status': query({ cwd: absolutePath.optional() }).returns<{ counts: Record<EntryState, number> }>(),
};
