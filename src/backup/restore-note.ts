/** The row of `meta` by which a restore tells the next daemon what to hold. Any build may be that daemon. */
export const restoreNoteName = 'restored';

/** Marks the saved reply of a request that only the ledger set aside had answered. No input has this fingerprint. */
export const forgottenFingerprint = 'forgotten';

/** Fields are only ever added. */
export interface RestoreNote {
  /** Null when the ledger was reset rather than restored. */
  backup: string | null;
  /** The period that was forgotten. */
  since: number;
  until: number;
  set_aside: string;
  /** Whether every key that was spent in that period is known. */
  has_all_keys: boolean;
  /** How many keys were spent in it, as far as is known. */
  forgotten_runs: number;
  /** Attempts that the old ledger had not settled, whose processes may be alive. */
  unsettled_attempts: string[];
  /** The state directory that the recorded paths of roots refer to. */
  state: string;
}
