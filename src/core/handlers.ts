import type * as z from '../base/zod.js';
import type { Method, ResultOf } from '../protocol/method.js';
import type { Progress } from '../protocol/records.js';
import type { WriteOptions } from '../storage/ledger.js';

/** One request, as its handler sees it. */
export interface Call {
  /** Aborts when the client closes the connection, or only its own side of it. */
  signal: AbortSignal;
  /** Aborts when no reply can reach the client any more. It is for the work of queries: a mutation goes on. */
  gone: AbortSignal;
  /** The run whose step sent the request, as the client tells it. */
  inside?: string;
  /** Lets `withdraw` stop this mutation, which must have no effect before its commit. The signal aborts then. */
  withdrawable(): AbortSignal;
  /** Returns whether a request with that id is under way. */
  withdraw(requestId: string): boolean;
  progress(progress: Progress): void;
  /** Refuses unless the caller may change the session. A takeover has effect only if the request commits. */
  control(sessionId: string): void;
  /** Ends every mutation: makes the change, and saves what it returns as the reply, in one transaction. */
  commit<Reply>(change: () => Reply, options?: WriteOptions): Promise<Reply>;
}

export type Handlers<Methods extends Record<string, Method>> = {
  [Name in keyof Methods]: (
    params: z.output<Methods[Name]['params']>,
    call: Call,
  ) => ResultOf<Methods[Name]> | Promise<ResultOf<Methods[Name]>>;
};

/** Something that the daemon does in the background, between recovery and its stop. */
export interface Duty {
  /** Awaited before the socket opens. */
  start(): void | Promise<void>;
  /** Work under way has `graceMs` to finish. It may be called again with a shorter time. */
  stop(graceMs: number): void | Promise<void>;
}
