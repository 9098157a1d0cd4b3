// `sal.yaml`. The keys of an entry are the flags of `sal schedules add`, in snake_case.

import * as z from '../base/zod.js';
import { label, text } from './method.js';
import { command, word } from './plan.js';
import { duration, timeLimit } from './plan-times.js';

const whole = z.union(
  [
    z.int(),
    z
      .string()
      .regex(/^-?\d{1,15}$/)
      .transform(Number),
  ],
  'must be a whole number',
);
const flag = z.union(
  [z.boolean(), z.stringbool({ truthy: ['true', 'yes', 'on'], falsy: ['false', 'no', 'off'] })],
  'must be true or false',
);
/** For a flag that can be repeated. */
const list = z.union([z.array(word), word.transform((only) => [only])], 'must be text, or a list of it');
/** For one that takes `NAME=VALUE`. */
const pairs = z.union(
  [
    list,
    z
      .record(text, z.union([word, z.number()]))
      .transform((named) => Object.entries(named).map((pair) => pair.join('='))),
  ],
  'must be a mapping of names to values',
);
const policy = z.enum(['hold', 'close']);

export const timingEntry = z.strictObject({
  /** A path, or the timing itself. */
  schedule: z.unknown(),
  every: duration,
  daily: word,
  cron: word,
  at: word,
  after: word,
  watch: list,
  quiet: duration,
  manual: flag,
  jitter: duration,
  tz: word,
  gap: z.enum(['skip', 'next']),
  fold: z.enum(['first', 'second']),
  missed: z.enum(['skip', 'catch_up']),
  max_catch_up: whole,
});

export const scheduleEntry = timingEntry
  .extend({
    /** A path, or the plan itself. */
    plan: z.unknown(),
    command,
    cwd: word,
    source: word,
    on_failure: policy,
    on_interrupt: policy,
    expect: timeLimit,
    keep: whole,
    check: list,
    verify: z.literal('clean'),
    only: list,
    protect: list,
    output: list,
    executor: word,
    connector: word,
    secret: list,
    env: pairs,
    timeout: timeLimit,
    limit: pairs,
    retry: whole,
    retry_delay: duration,
    lock: list,
    priority: whole,
    max_steps: whole,
    compact: flag,
    agent: word,
    prompt: text,
    model: word,
    on_quota: z.enum(['wait', 'fail']),
    report: word,
    policy: word,
    allow: list,
    daily_cap: pairs,
  })
  .partial();

/** Entries are checked one by one, and only if they have changed. */
export const scheduleFile = z.strictObject({
  $schema: z.string().optional(),
  version: z.literal(1, 'must be 1; this build of sal knows no other format').optional(),
  schedules: z.record(label, z.unknown()),
});

export type ScheduleEntry = z.output<typeof scheduleEntry>;
