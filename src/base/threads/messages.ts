import type { ErrorRecord } from '../errors.js';

/* What passes between a `ThreadPool` and its threads. */

export interface Progress {
  phase: string;
  done: number;
  total: number | null;
}

/** The bits of a call's slot in shared memory, which both sides can set while the other is busy. */
export const callBits = { begun: 1, finishing: 2, cancelled: 4 };

export interface ThreadData {
  slots: Int32Array;
  data: unknown;
}

export type Order = { slot: number; name: string; input: unknown } | { abort: number };

export type Outcome = { value: unknown } | { refusal: ErrorRecord } | { failure: { code: string; message: string } };

export type Report = { slot: number } & (Outcome | { progress: Progress } | { temporary: string });
