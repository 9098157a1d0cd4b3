import * as z from '../base/zod.js';
import { id, mutation, query } from './method.js';
import type { RunRecords } from './records.js';

export interface Amount {
  count: number;
  bytes: number;
}

export interface PruneReport {
  dry_run: boolean;
  /** Records of resolved occurrences. The bytes are those of their logs. */
  occurrences: Amount;
  roots: Amount;
  artifacts: Amount;
  /** Spare roots, hash caches, and logs whose record is gone. */
  leftovers: Amount;
  /** All of the above. */
  bytes: number;
}

export interface NotificationOutcome {
  delivered: boolean;
  /** How the command ended, with the end of its output. */
  message: string;
}

const atLeastZero = z.int().min(0).optional();

export const storageMethods = {
  /** The limits given here replace those of the `retention` settings, for this once. */
  'storage.prune': mutation({
    dry_run: z.boolean().default(false),
    max_age_ms: atLeastZero,
    max_count: atLeastZero,
  }).returns<{ prune: PruneReport; warnings: string[] }>(),
  /** Cancels an occurrence and removes its root, without saving a result. */
  'occurrences.discard': mutation({ occurrence_id: id }).returns<RunRecords>(),
};

export const notifyMethods = {
  /** Runs `notify.command` once, with a made-up item. */
  'notify.test': query({}).returns<{ notification: NotificationOutcome }>(),
};
