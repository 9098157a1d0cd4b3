import type { PlanFile } from '../base/plan-file.js';
import * as z from '../base/zod.js';
import { type Accepted, bindingChoices, logicalKey, moment } from './jobs.js';
import { absolutePath, id, label, mutation, offset, type Page, query, revision, text } from './method.js';
import { plainPattern, plan } from './plan.js';
import type { Binding, Occurrence } from './records.js';

/** The end of the year 9999. */
export const latestInstant = 253_402_300_799_999;
export const longestCronExpression = 1024;

const notATime = 'must be a 24-hour time such as 09:00';

const missedPolicy = {
  missed: z.enum(['skip', 'catch_up']).default('catch_up'),
  max_catch_up: z.int().min(1).max(8).default(1),
  /** The most by which a slot's run is put off. */
  jitter_ms: z.int().min(0).max(86_400_000, 'must be at most a day').optional(),
};

const zonePolicy = {
  timezone: label,
  gap: z.enum(['skip', 'next']).default('skip'),
  fold: z.enum(['first', 'second']).default('first'),
};

export const schedule = z.discriminatedUnion(
  'kind',
  [
    z.strictObject({
      kind: z.literal('interval'),
      /** The first slot. Without it, the interval counts from when the schedule is set. */
      anchor: z.int('must be a time in UTC milliseconds').min(0).max(latestInstant).optional(),
      every_ms: z.int().min(1000, 'must be at least one second').max(latestInstant),
      ...missedPolicy,
    }),
    z.strictObject({
      kind: z.literal('daily'),
      time: z.string(notATime).regex(/^([01]?\d|2[0-3]):[0-5]\d$/, notATime),
      ...zonePolicy,
      ...missedPolicy,
    }),
    z.strictObject({
      kind: z.literal('cron'),
      expression: text.trim().max(longestCronExpression),
      ...zonePolicy,
      ...missedPolicy,
    }),
    z.strictObject({ kind: z.literal('once'), at: moment, timezone: label.optional(), ...missedPolicy }),
    z.strictObject({ kind: z.literal('after'), name: label }),
    z.strictObject({ kind: z.literal('boot') }),
    z.strictObject({
      kind: z.literal('watch'),
      globs: z.array(plainPattern).min(1).max(64),
      quiet_ms: z.int().min(100, 'must be at least 100ms').max(86_400_000, 'must be at most a day').default(2000),
    }),
  ],
  'must be "interval", "daily", "cron", "once", "after", "boot" or "watch"',
);

const sourceMode = text
  .max(256)
  .regex(/^(frozen|live|in-place|git:[^\s-]\S*)$/, 'must be frozen, live, git:REF or in-place');
const onFailure = z.enum(['hold', 'close']);
const status = z.enum(['active', 'paused', 'cancelled']);

export type ScheduleInput = z.input<typeof schedule>;
export type Schedule = z.output<typeof schedule>;
/** One that a clock starts. An event starts any other. */
export type TimedSchedule = Extract<Schedule, { missed: string }>;
export type OnFailure = z.output<typeof onFailure>;
export type DefinitionStatus = z.output<typeof status>;

export type Outcome = Pick<Occurrence, 'id' | 'key' | 'state' | 'reason' | 'failure' | 'created_at' | 'resolved_at'>;

export interface Definition {
  id: string;
  name: string;
  revision: number;
  status: DefinitionStatus;
  /** Present if its record can't be read whole. It then stays paused, and what is damaged is shown as a default. */
  damage?: string;
  /** Present if settings that it is bound to have changed, so that its next run will block. */
  scope_changed?: true;
  /** The template's session, whose controller may change the definition. */
  session_id: string;
  cwd: string;
  /** `frozen`, `live`, `git:REF` or `in-place`. */
  source: string;
  on_failure: OnFailure;
  on_interrupt: OnFailure;
  /** The limit on each run's running time. */
  runtime_ms: number | null;
  /** It is reported if it has no success for this long. */
  expect_ms: number | null;
  /** How many of its runs are kept, if it has a history of its own. */
  keep: number | null;
  plan_file: PlanFile | null;
  /** The sal.yaml that declares it. */
  declared_in: string | null;
  binding_digest: string;
  /** Null for one that runs only when asked. */
  schedule: Schedule | null;
  /** Every slot up to here is accounted for. */
  cursor: number;
  next_slot: number | null;
  /** Slots that wait to be caught up on. */
  backlog: number[];
  /** The unresolved occurrence, because of which no other can begin. */
  held_by: Outcome | null;
  /** The last ten occurrences, newest first. */
  recent: Outcome[];
  predecessor_id: string | null;
  successor_id: string | null;
  created_at: number;
  updated_at: number;
}

export type SkipReason =
  | 'missed'
  | 'overlap'
  | 'paused'
  | 'revised'
  | 'catch_up_stopped'
  | 'already_ran'
  | 'own_writes'
  | 'restored'
  | 'compacted';

/** A range of slots that did not run. */
export interface SlotReceipt {
  definition_id: string;
  revision: number;
  reason: SkipReason;
  first_slot: number;
  last_slot: number;
  count: number;
  recorded_at: number;
}

export interface DefinitionRecords {
  definition: Definition;
  /** Up to three. */
  next_slots: number[];
}

export type Defined = DefinitionRecords & { warnings: string[] };
export type Reserved = Accepted & { definition: Definition };

/** What a schedule keeps through `replace`. Null takes one away. */
const lineageFields = {
  expect_ms: z.int().min(1000, 'must be at least one second').max(latestInstant).nullable().optional(),
  keep: z.int().min(1).max(1_000_000).nullable().optional(),
  plan_file: z.strictObject({ path: absolutePath, sha256: label }).nullable().optional(),
};

const newTemplate = {
  ...lineageFields,
  schedule: schedule.optional(),
  source: sourceMode.default('frozen'),
  on_failure: onFailure.default('hold'),
  on_interrupt: onFailure.optional(),
  ...bindingChoices,
};

/** Without their defaults, so that a choice which is left out stays as the predecessor had it. */
const changedChoices = Object.fromEntries(
  Object.entries<z.ZodType>(bindingChoices).map(([name, choice]) => [
    name,
    choice instanceof z.ZodDefault ? z.optional(choice.unwrap()) : choice,
  ]),
) as { [Name in keyof typeof bindingChoices]: z.ZodOptional<(typeof bindingChoices)[Name]> };

/** `definition_id` takes a definition's name as well as its id. */
const target = { definition_id: id, revision: revision.optional() };

export const scheduleMethods = {
  /** Makes a template of an unstarted task. */
  'schedules.create': mutation({ task_id: id, revision, name: label.optional(), ...newTemplate }).returns<Defined>(),
  /** Makes a template of a plan and a directory. */
  'schedules.add': mutation({ cwd: absolutePath, plan, name: label, ...newTemplate }).returns<Defined>(),
  /** Whatever is left out stays as it was. With `dry_run`, only `changes` is worked out. */
  'schedules.replace': mutation({
    ...target,
    cwd: absolutePath.optional(),
    plan: plan.optional(),
    schedule: schedule.nullable().optional(),
    source: sourceMode.optional(),
    on_failure: onFailure.optional(),
    on_interrupt: onFailure.optional(),
    dry_run: z.boolean().default(false),
    ...lineageFields,
    ...changedChoices,
  }).returns<Defined & { changes: string[] }>(),
  'schedules.list': query({ offset }).returns<Page<Definition>>(),
  'schedules.inspect': query({ definition_id: id }).returns<DefinitionRecords & { binding: Binding }>(),
  'schedules.occurrences': query({ definition_id: id, offset }).returns<Page<Occurrence>>(),
  'schedules.receipts': query({ definition_id: id, offset }).returns<Page<SlotReceipt>>(),
  'schedules.run': mutation({ ...target, key: logicalKey.optional() }).returns<Reserved>(),
  /** Runs the template once, without its connector. */
  'schedules.test': mutation(target).returns<Reserved>(),
  /** Starts a new revision. A `schedule` of null leaves explicit runs only. */
  'schedules.update': mutation({
    definition_id: id,
    revision,
    status: status.optional(),
    schedule: schedule.nullable().optional(),
  }).returns<Defined>(),
  'schedules.pause': mutation(target).returns<DefinitionRecords>(),
  'schedules.resume': mutation(target).returns<DefinitionRecords>(),
  'schedules.resume_all': mutation({}).returns<{ resumed: number }>(),
  /** Resumes only those that a restore paused. */
  'schedules.resume_restored': mutation({}).returns<{ resumed: number }>(),
  'schedules.cancel': mutation(target).returns<DefinitionRecords>(),
};

export interface DeclaredChange {
  name: string;
  /** Null if nothing differs. `update` is for `expect` and `keep` alone. */
  action: 'add' | 'replace' | 'retime' | 'update' | 'cancel' | null;
  differences: string[];
}

export interface Follower {
  name: string;
  follows: string;
}

export const declarationMethods = {
  /** The schedules that a file has declared, and that are not cancelled. */
  'schedules.declared': query({ file: absolutePath }).returns<{
    items: { id: string; name: string; entry_digest: string | null }[];
    /** All of the host's that run after another. */
    followers: Follower[];
  }>(),
  /** Makes the schedule of a name what an entry of a file says. Whatever is left out has its default. */
  'schedules.declare': mutation({
    file: absolutePath,
    name: label,
    entry_digest: label,
    timing_digest: label,
    cwd: absolutePath,
    plan,
    ...newTemplate,
    schedule: schedule.nullable(),
    leader_is_declared: z.boolean().default(false),
    dry_run: z.boolean().default(false),
  }).returns<{ change: DeclaredChange; warnings: string[] }>(),
};

export type Declaration = z.output<(typeof declarationMethods)['schedules.declare']['params']>;
