import type { Graph } from '../audit/plugins/api.js';
import type { ErrorRecord } from '../base/errors.js';
import type { MethodName, Params, Result } from '../protocol/methods.js';
import type { NodeReport } from '../protocol/queue.js';
import type { RunFile } from '../protocol/run-files.js';

/* What the page and its server say to each other, over one WebSocket. */

export const socketPath = '/socket';
/** A browser lets a page set no header of a WebSocket but its protocols, so the token is offered as a second one. */
export const socketProtocol = 'sal';
/** The code with which the server closes a socket whose token is wrong. */
export const wrongTokenCode = 4401;

/** The daemon's methods that the page may call. */
export const passedMethods = [
  'approvals.approve',
  'approvals.deny',
  'approvals.list',
  'daemon.overview',
  'inbox.ack',
  'inbox.ack_all',
  'inbox.list',
  'occurrences.accept',
  'occurrences.apply',
  'occurrences.cancel',
  'occurrences.continue',
  'occurrences.failure',
  'occurrences.inspect',
  'occurrences.list',
  'occurrences.log',
  'occurrences.reply',
  'occurrences.retry',
  'queue.cancel',
  'queue.list',
  'queue.show',
  'queue.status',
  'schedules.figures',
  'schedules.inspect',
  'schedules.list',
  'schedules.occurrences',
  'schedules.pause',
  'schedules.receipts',
  'schedules.resume',
  'schedules.run',
  'sessions.inspect',
  'timeline.read',
] as const satisfies MethodName[];

/** What the server puts together from several calls, or from a command. */
export interface Gathered {
  diff: { params: { occurrence_id: string }; result: string };
  files: { params: { occurrence_id: string }; result: { files: RunFile[]; warnings: string[] } };
  /** In base64. */
  file: { params: RunFile; result: string };
  graph: { params: { cwd: string }; result: Graph & { reports: NodeReport[] } };
}

export type Calls = Gathered & {
  [Name in (typeof passedMethods)[number]]: { params: Params<Name>; result: Result<Name> };
};

export interface HostStatus {
  /** Its SSH destination. Empty for this machine. */
  id: string;
  name: string;
  state: 'connecting' | 'up' | 'down';
  error: ErrorRecord | null;
  warning: string | null;
  /** Of its ledger, so that an action from before a restore is refused. */
  epoch: string | null;
  /** The directory whose graph is shown first. */
  project: string | null;
}

export interface Request {
  id: number;
  host: string;
  method: keyof Calls;
  params: object;
}

export type ServerMessage =
  | { hosts: HostStatus[] }
  /** Whatever was read from this host may be out of date. */
  | { changed: string }
  | { id: number; result?: unknown; error?: ErrorRecord };
