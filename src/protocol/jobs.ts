import { limits } from '../base/limits.js';
import * as z from '../base/zod.js';
import { dailyCap, policyPatterns } from './agent-settings.js';
import type { FailureDetails } from './inbox.js';
import {
  absolutePath,
  type Chunk,
  callerEnvironment,
  id,
  label,
  mutation,
  offset,
  type Page,
  query,
  revision,
  waitMs,
} from './method.js';
import { plan } from './plan.js';
import type { Attempt, Binding, Job, Occurrence, RunRecords, RunResult, Task } from './records.js';
import { addedInstruction, exceptionReason, extensions, instruction } from './tasks.js';

export const logicalKey = id.refine((key) => !key.startsWith('schedule:'), `must not begin with "schedule:"`);

/** UTC milliseconds, or as a person types it: `02:00`, a date and time, or `+2h`. */
export const moment = z.union([z.int().min(0), label], 'must be a time such as 02:00, or UTC milliseconds');

/** The choices that go into a binding, besides the plan. */
export const bindingChoices = {
  max_steps: z.int().min(1).max(limits.planSteps).optional(),
  compact: z.boolean().default(false),
  allow: policyPatterns.optional(),
  daily_cap: dailyCap.optional(),
  environment: callerEnvironment,
};

export type BindingChoices = z.output<z.ZodObject<typeof bindingChoices>>;

export interface JobRecords {
  job: Job;
  occurrence: Occurrence | null;
}

export interface Accepted {
  job: Job | null;
  occurrence: Occurrence;
  /** True when the key was spent already, and nothing new was started. */
  duplicate: boolean;
  /** What the capture left out or altered. */
  warnings: string[];
}

export interface LogPage extends Chunk {
  /** The attempts whose output begins at or before the end of this chunk. */
  attempts: Attempt[];
  /** True once the output is read to its end and the occurrence has stopped. */
  done: boolean;
}

export interface Applied {
  occurrence: Occurrence;
  source: string;
  applied: number;
  /** Like the two lists below, the first hundred. */
  changes: RunResult['changes'];
  /** After a merge: the files that were written with the changes of both sides, and those that hold markers. */
  merged?: string[];
  conflicts?: string[];
}

export const jobMethods = {
  'jobs.create': mutation({ task_id: id, revision, name: label.optional(), ...bindingChoices }).returns<
    JobRecords & { warnings: string[] }
  >(),
  'jobs.list': query({ offset }).returns<Page<Job>>(),
  'jobs.inspect': query({ job_id: id }).returns<JobRecords & { binding: Binding; task: Task }>(),
  'jobs.run': mutation({ job_id: id, key: logicalKey, revision }).returns<Accepted>(),
  'jobs.cancel': mutation({ job_id: id, revision }).returns<JobRecords>(),
  /** Defines and triggers in one commit. */
  'jobs.submit': mutation({
    cwd: absolutePath,
    plan,
    key: logicalKey.optional(),
    name: label.optional(),
    /** The run stays queued until then. */
    at: moment.optional(),
    timezone: label.optional(),
    ...bindingChoices,
  }).returns<Accepted>(),
};

/** With the `revision` of its task, a request is refused if someone has taken the run further since. */
const seenRun = { occurrence_id: id, revision: revision.optional() };

export const occurrenceMethods = {
  'occurrences.inspect': query({ occurrence_id: id }).returns<RunRecords>(),
  /** Where a run that has failed or is blocked came to grief, with the end of that output. */
  'occurrences.failure': query({ occurrence_id: id }).returns<{ failure: FailureDetails | null }>(),
  /** Replies when the occurrence has stopped, or with `stopped: false` after `wait_ms`. */
  'occurrences.wait': query({ occurrence_id: id, wait_ms: waitMs }).returns<RunRecords & { stopped: boolean }>(),
  'occurrences.log': query({
    occurrence_id: id,
    offset,
    /** Skips ahead, if need be, to the last so many bytes. */
    tail: z.int().min(1).optional(),
    /** With an agent's standard error, thoughts and tools' output. That log marks no attempts. */
    raw: z.boolean().optional(),
    /** How many attempts the caller has seen. A new one ends the wait. */
    attempts_seen: offset,
    wait_ms: waitMs,
  }).returns<LogPage>(),
  'occurrences.cancel': mutation(seenRun).returns<RunRecords>(),
  'occurrences.continue': mutation({
    ...seenRun,
    extend: extensions.default({}),
    text: addedInstruction,
  }).returns<RunRecords>(),
  'occurrences.retry': mutation(seenRun).returns<Accepted>(),
  /** Accepts a new run that starts from this one's result. */
  'occurrences.reply': mutation({ ...seenRun, text: instruction }).returns<Accepted>(),
  /** `tasks.finish`, for a run that waits for review and no other. */
  'occurrences.accept': mutation({
    ...seenRun,
    reason: exceptionReason.default('reviewed'),
  }).returns<RunRecords>(),
};

export const resultMethods = {
  /** Pass the first page's `patch` when asking for the next, so that all pages are of one patch. */
  'occurrences.diff': query({ occurrence_id: id, offset, patch: id.regex(/^\w+$/).optional() }).returns<
    Chunk & { patch: string; size: number }
  >(),
  /** `merge` makes a three-way merge where the source has moved on. `markers` does too, and writes the conflicts. */
  'occurrences.apply': mutation({
    ...seenRun,
    merge: z.boolean().optional(),
    markers: z.boolean().optional(),
  }).returns<Applied>(),
};
