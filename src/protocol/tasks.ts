import * as z from '../base/zod.js';
import { absolutePath, id, mutation, offset, type Page, query, revision, text } from './method.js';
import { plan } from './plan.js';
import { size } from './plan-times.js';
import type { LedgerEvent, Occurrence, Session, Task } from './records.js';

const extension = z.int().min(1).optional();

export const extensions = z.strictObject({
  runtime_ms: extension,
  memory: size.optional(),
  disk: size.optional(),
  requests: extension,
  tokens: extension,
  cost_usd: z.number().positive().optional(),
  concurrency: extension,
  verification_runs: extension,
  max_steps: extension,
});

export const instruction = text.trim().min(1).max(32_768);

/** Given to the agent with each of its later steps. */
export const addedInstruction = instruction.optional();

export const exceptionReason = text.trim().min(1).max(4096);

export interface Lease {
  session_id: string;
  controller: string;
  /** How long it lasts without a heartbeat. */
  ttl_ms: number;
}

export interface TaskRecords {
  task: Task;
  occurrence: Occurrence | null;
}

export const sessionMethods = {
  'sessions.create': mutation({ cwd: absolutePath }).returns<{ session: Session }>(),
  'sessions.inspect': query({ session_id: id }).returns<{ session: Session }>(),
  'sessions.list': query({ offset }).returns<Page<Session>>(),
  'sessions.acquire': query({ session_id: id, takeover: z.boolean().default(false) }).returns<{ lease: Lease }>(),
  'sessions.heartbeat': query({ session_id: id, controller: id }).returns<{ lease: Lease }>(),
  'sessions.release': query({ session_id: id, controller: id }).returns<{ session: Session }>(),
};

export const taskMethods = {
  'tasks.create': mutation({ session_id: id, plan }).returns<TaskRecords>(),
  'tasks.inspect': query({ task_id: id }).returns<TaskRecords>(),
  'tasks.history': query({ task_id: id, offset }).returns<Page<LedgerEvent>>(),
  'tasks.revise': mutation({ task_id: id, revision, plan }).returns<TaskRecords>(),
  'tasks.cancel': mutation({ task_id: id, revision: revision.optional() }).returns<TaskRecords>(),
};

export const recoveryMethods = {
  'tasks.continue': mutation({
    task_id: id,
    revision,
    extend: extensions.default({}),
    text: addedInstruction,
  }).returns<TaskRecords>(),
  'tasks.verify': mutation({
    task_id: id,
    revision: revision.optional(),
    extend: extensions.default({}),
  }).returns<TaskRecords>(),
  'tasks.finish': mutation({
    task_id: id,
    revision: revision.optional(),
    exception_reason: exceptionReason,
  }).returns<TaskRecords>(),
};
