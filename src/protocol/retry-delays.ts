import type { RetryPolicy } from './plan-times.js';

/** So that runs which failed together don't all try again together. */
const jitterShare = 0.2;

/** The delay before the next attempt, for a step that has been retried `retries` times. `luck` is from 0 up to 1. */
export function delayAfter({ delay_ms, max_delay_ms }: RetryPolicy, retries: number, luck = 0): number {
  return Math.min(Math.round(delay_ms * 2 ** retries * (1 + jitterShare * luck)), max_delay_ms);
}

/** The least time that a step waits, in all, if every attempt fails. */
export function totalDelayMs(policy: RetryPolicy): number {
  const delays = Array.from({ length: policy.attempts - 1 }, (_, retries) => delayAfter(policy, retries));
  return delays.reduce((sum, delay) => sum + delay, 0);
}
