// Schedules that are started by an event rather than by a clock. All here runs inside a write.

import type { Core } from '../../core/core.js';
import type { Occurrence } from '../../protocol/records.js';
import type { Schedule } from '../../protocol/schedules.js';
import { isStuck } from '../../runs/life/states.js';
import { reservationOf } from '../../runs/reservations.js';
import { spentKey } from '../spent-keys.js';
import { followersOf, type StoredDefinition, saveDefinition } from './definitions.js';
import { recordSkippedEvent } from './receipts.js';
import { holderOf, keyOf, reserve } from './reservations.js';
import { noteSkipping } from './skipping.js';

/** Gives an event its one run, or its receipt. The caller saves the definition. */
export function fire(core: Core, definition: StoredDefinition, event: string): void {
  const key = `schedule:${event}`;
  const holder = holderOf(core, definition);
  if (spentKey(core, keyOf(definition, key))) {
    recordSkippedEvent(core, definition, 'already_ran');
  } else if (definition.status !== 'active' || definition.damaged.length > 0) {
    recordSkippedEvent(core, definition, 'paused');
  } else if (holder) {
    recordSkippedEvent(core, definition, 'overlap');
    noteSkipping(core, definition, holder);
  } else {
    reserve(core, definition, key);
  }
}

/** In the commit of the success itself, so that no crash can come between the two. */
export function fireFollowers(core: Core, { name, status }: StoredDefinition, { id, state }: Occurrence): void {
  const followers = state === 'succeeded' && status !== 'cancelled' ? followersOf(core, name) : [];
  if (followers.length > 0 && !reservationOf(core, id).isTest) {
    for (const follower of followers) {
      fire(core, follower, `after:${id}`);
      saveDefinition(core, follower);
    }
  }
}

/**
 * Fires a schedule that has yet to account for this boot. A run from before the boot that will end by itself, as an
 * interrupted one that is being closed does, is waited for. The caller saves the definition.
 */
export function fireIfRebooted(core: Core, definition: StoredDefinition): void {
  if (definition.schedule?.kind !== 'boot' || definition.status === 'cancelled') {
    return;
  }
  const [bootId, holder] = [core.clock.bootId(), holderOf(core, definition)];
  if (definition.seen !== bootId && (!holder || isStuck(holder))) {
    definition.seen = bootId;
    fire(core, definition, `boot:${bootId}`);
  }
}

export function idsWithTiming({ ledger }: Core, kind: Schedule['kind']): string[] {
  return ledger.all<{ id: string }>('SELECT id FROM definitions WHERE timing_kind = ?', kind).map(({ id }) => id);
}
