// The times and sizes in a plan. Each time is written as a duration, such as `timeout: 10m`, or as milliseconds, such as
// `timeout_ms: 600000`. A parsed plan has only the second form.

import { SalError } from '../base/errors.js';
import { parseDuration, parseSize, parseTimeLimit } from '../base/quantities.js';
import * as z from '../base/zod.js';
import { positive } from './method.js';

export const longestRetryDelayMs = 86_400_000;
const defaultRetryDelayMs = 10_000;
const defaultRetryCapMs = 600_000;

function typed(parse: (text: string) => number, bounds: z.ZodNumber) {
  return z.string('must be a duration with its unit, such as 30s or 2h').transform(readingWith(parse)).pipe(bounds);
}

function readingWith(parse: (text: string) => number) {
  return (written: string | number, context: z.RefinementCtx) => {
    try {
      return typeof written === 'number' ? written : parse(written);
    } catch (error) {
      const { message, hint } = SalError.from(error);
      context.addIssue({ code: 'custom', message: `${message} ${hint}`.replace(/\.$/, '') });
      return z.NEVER;
    }
  };
}

/** Such as `2G`, or bytes. A small number was surely meant as something else. */
export const size = z
  .union([z.string(), z.number()], 'must be a size, such as 512M or 2G')
  .transform(readingWith(parseSize))
  .pipe(z.int().min(1024 ** 2, 'must be at least 1M; give its unit, such as 512M or 2G'));

export const duration = typed(parseDuration, z.int());

export const timeLimit = typed(parseTimeLimit, z.int().min(1, 'must be longer than nothing; for no limit, write none'));

type Merged<Written, Name extends string> = Omit<Written, Name>;

/** Moves the value of each `NAME` to `NAME_ms`. */
export function inMilliseconds<Name extends string>(...names: Name[]) {
  return <Written extends Partial<Record<Name | `${Name}_ms`, number>>>(written: Written, context: z.RefinementCtx) => {
    const merged: Record<string, unknown> = { ...written };
    for (const name of names.filter((given) => merged[given] !== undefined)) {
      if (merged[`${name}_ms`] !== undefined) {
        context.addIssue({ code: 'custom', path: [name], message: `can't go with ${name}_ms; keep one of them` });
      }
      merged[`${name}_ms`] = merged[name];
      delete merged[name];
    }
    return merged as Merged<Written, Name>;
  };
}

export const timeout = { timeout: timeLimit.optional(), timeout_ms: positive.optional() };

const delayMs = z.int().min(0).max(longestRetryDelayMs, 'must be at most a day');
const delay = typed(parseDuration, delayMs);

export const retry = z
  .strictObject(
    {
      /** Counts the first. */
      attempts: z.int().min(1, 'must be at least 1, because it counts the first attempt').max(100),
      delay: delay.optional(),
      delay_ms: delayMs.optional(),
      max_delay: delay.optional(),
      max_delay_ms: delayMs.optional(),
      /** With these, no other failure is retried. */
      on_exit: z.array(z.int().min(1, 'must be the exit code of a failure').max(255)).min(1).max(255).optional(),
    },
    { error: ({ code }) => (code === 'invalid_type' ? 'must be like { attempts: 3, delay: 30s }' : undefined) },
  )
  .transform(inMilliseconds('delay', 'max_delay'))
  .transform(({ delay_ms, max_delay_ms, ...rest }, context) => {
    const first = delay_ms ?? Math.min(defaultRetryDelayMs, max_delay_ms ?? defaultRetryDelayMs);
    if (max_delay_ms !== undefined && max_delay_ms < first) {
      context.addIssue({ code: 'custom', path: ['max_delay'], message: 'must not be shorter than the delay' });
    }
    return { ...rest, delay_ms: first, max_delay_ms: max_delay_ms ?? Math.max(first, defaultRetryCapMs) };
  });

export type RetryPolicy = z.output<typeof retry>;
