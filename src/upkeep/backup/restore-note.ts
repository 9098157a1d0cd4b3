import { validate } from '../../base/validation.js';
import * as z from '../../base/zod.js';

/** The row of `meta` by which a restore tells the next daemon what to hold. Any build may be that daemon. */
export const restoreNoteName = 'restored';

/** Marks the saved reply of a request that only the ledger set aside had answered. No input has this fingerprint. */
export const forgottenFingerprint = 'forgotten';

export const timestamp = z.int().min(0).max(8.64e15);

/** Fields are only ever added. */
const restoreNote = z.object({
  /** Null when the ledger was reset rather than restored. */
  backup: z.string().nullable(),
  /** The period that was forgotten. */
  since: timestamp,
  until: timestamp,
  set_aside: z.string(),
  /** Whether every key that was spent in that period is known. */
  has_all_keys: z.boolean(),
  /** How many keys were spent in it, as far as is known. */
  forgotten_runs: z.int(),
  /** Attempts that the old ledger had not settled, whose processes may be alive. */
  unsettled_attempts: z.array(z.string()),
  /** The state directory that the recorded paths of roots refer to. */
  state: z.string(),
});

export type RestoreNote = z.output<typeof restoreNote>;

export function parseRestoreNote(text: string): RestoreNote {
  return validate(restoreNote, JSON.parse(text), 'note of a restore');
}
