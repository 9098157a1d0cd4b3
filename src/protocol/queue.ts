import * as z from '../base/zod.js';
import { absolutePath, callerEnvironment, id, mutation, offset, type Page, query, text, waitMs } from './method.js';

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
  created_at: number;
  claimed_at: number | null;
  expires_at: number | null;
  finished_at: number | null;
}

export interface EntryDetail extends Entry {
  nodes: string[];
  report: unknown;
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
  /** Leaves out the work that has a completed report with the same content hash. */
  changed: z.boolean().optional(),
};

const runnerResult = {
  entry_id: id,
  nonce: z.string().max(1000),
  status: z.enum(['completed', 'failed']),
  report: z.unknown().optional(),
  error: z.string().optional(),
};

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
  'queue.run': mutation({
    cwd: absolutePath,
    agent: id.optional(),
    environment: callerEnvironment,
  }).returns<{ entry: Entry | null }>(),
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
