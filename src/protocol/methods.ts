import type * as z from '../base/zod.js';
import { approvalMethods } from './approvals.js';
import { backupMethods } from './backup.js';
import { daemonMethods } from './daemon.js';
import { effectMethods } from './effects.js';
import { inboxMethods } from './inbox.js';
import { jobMethods, occurrenceMethods, resultMethods } from './jobs.js';
import type { ResultOf } from './method.js';
import { queueMethods } from './queue.js';
import { runFileMethods } from './run-files.js';
import { runListingMethods } from './run-listing.js';
import { declarationMethods, scheduleMethods } from './schedules.js';
import { notifyMethods, storageMethods } from './storage.js';
import { recoveryMethods, sessionMethods, taskMethods } from './tasks.js';
import { timelineMethods } from './timeline.js';
import { usageMethods } from './usage.js';

/** Every method of the socket. */
export const methods = {
  ...daemonMethods,
  ...sessionMethods,
  ...taskMethods,
  ...recoveryMethods,
  ...jobMethods,
  ...occurrenceMethods,
  ...resultMethods,
  ...runFileMethods,
  ...runListingMethods,
  ...scheduleMethods,
  ...declarationMethods,
  ...timelineMethods,
  ...inboxMethods,
  ...queueMethods,
  ...effectMethods,
  ...notifyMethods,
  ...storageMethods,
  ...backupMethods,
  ...approvalMethods,
  ...usageMethods,
};

export type Methods = typeof methods;
export type MethodName = keyof Methods;
export type Params<Name extends MethodName> = z.input<Methods[Name]['params']>;
export type Result<Name extends MethodName> = ResultOf<Methods[Name]>;
export type MutationName = { [Name in MethodName]: Methods[Name]['mutates'] extends true ? Name : never }[MethodName];
export type QueryName = Exclude<MethodName, MutationName>;
