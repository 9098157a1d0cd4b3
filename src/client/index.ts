export { type ErrorCode, type ErrorRecord, SalError } from '../base/errors.js';
export type { InboxItem } from '../protocol/inbox.js';
export type { Page } from '../protocol/method.js';
export type { MethodName, MutationName, Params, QueryName, Result } from '../protocol/methods.js';
export type { Plan, PlanInput } from '../protocol/plan.js';
export type { Entry, EntryDetail } from '../protocol/queue.js';
export type * from '../protocol/records.js';
export { type CallOptions, type ClientOptions, connect, SalClient } from './client.js';
export { followEvents, type LogItem, readDiff, readOccurrenceLog, waitForOccurrence } from './follow.js';
