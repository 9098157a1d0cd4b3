import type { Occurrence } from '../../protocol/records.js';
import type { Slot } from './slots.js';

/** A run that this worker has taken from the line. */
export interface Claim {
  occurrence: Occurrence;
  slot: Slot;
  /** Aborts, with a `Halt`, on cancellation and when the daemon can't wait any longer. */
  signal: AbortSignal;
  /** Aborts when the root is given up, so that not even its result is worth saving. */
  discarded: AbortSignal;
}
