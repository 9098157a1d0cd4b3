import type { RetryPolicy } from '../../protocol/plan-times.js';
import { isTrouble, type Outcome, type Trouble } from './outcomes.js';

/** What the machine needs to know of a step that has a `retry`. */
export interface RetryTerms {
  policy: RetryPolicy;
  now: number;
  /** From 0 up to 1. */
  luck: number;
  /** Of the task's running time, which the delay counts against. */
  timeLeftMs: number;
  outOfTime: Trouble;
}

/** Only a failure that is known. After any other, nobody can say what the attempt did. */
export function isRetried({ on_exit }: RetryPolicy, outcome: Outcome, exitCode: number | null): boolean {
  if (on_exit) {
    return isTrouble(outcome, 'step_failed') && exitCode !== null && on_exit.includes(exitCode);
  }
  return isTrouble(outcome, 'step_failed', 'timeout', 'check_failed');
}
