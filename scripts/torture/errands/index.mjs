import { apply } from './apply.mjs';
import { branch } from './branch.mjs';
import { drain } from './drain.mjs';
import { scheduledBackup } from './scheduled-backup.mjs';
import { watch } from './watch.mjs';

/**
 * Work that is too slow for every round, so only some have one of these. Each prepares with no fault, and returns what to do
 * around the fault (`work`), after the recovery (`settle`) and at the end (`audit`).
 */
export const errands = [apply, branch, drain, scheduledBackup, watch];
