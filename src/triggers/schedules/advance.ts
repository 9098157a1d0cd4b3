import type { Core } from '../../core/core.js';
import { settleAttention } from '../../core/inbox/items.js';
import type { Occurrence } from '../../protocol/records.js';
import type { SkipReason } from '../../protocol/schedules.js';
import { recordCapture } from '../../runs/reservations.js';
import { getCurrent, type StoredDefinition, saveDefinition } from './definitions.js';
import { dueSlots } from './due.js';
import { fireFollowers, fireIfRebooted } from './events.js';
import { recordSkipped } from './receipts.js';
import { hasRun, holderOf, reserve } from './reservations.js';
import { endsSkipping, noteSkipping, remind, settleSkipping } from './skipping.js';
import { jitterOf, slotsOf } from './slots.js';

/** Inside a write: reserves or accounts for a new boot and every slot up to `now`, and moves the cursor there. */
export function advance(core: Core, definition: StoredDefinition, now: number): void {
  const holder = holderOf(core, definition);
  if (definition.remind_at !== null && definition.remind_at <= now) {
    remind(core, definition, holder);
  }
  fireIfRebooted(core, definition);
  if (holder) {
    skipOverlapping(core, definition, holder, now);
  } else if (definition.schedule && 'missed' in definition.schedule && isDue(definition, now)) {
    const { run, missed } = dueSlots(definition.schedule, definition.cursor, now);
    definition.cursor = now;
    definition.backlog = run;
    reserveFromBacklog(core, definition);
    if (missed) {
      recordSkipped(core, definition, 'missed', missed);
      noteSkipping(core, definition);
    }
  }
  saveDefinition(core, definition);
}

/** Inside the write in which a run of a schedule stopped or was resolved: keeps the schedule in step. */
export function followOccurrence(core: Core, occurrence: Occurrence): void {
  const definition = getCurrent(core, occurrence.definition_id ?? '');
  if (occurrence.resolved_at === null) {
    skipBacklog(core, definition, 'catch_up_stopped');
  } else {
    recordCapture(core, occurrence.id, null);
    // The scheduler may not have seen yet that these came due during the run. After an interruption they came due
    // while the daemon was down, and are for the policy on missed slots.
    if (occurrence.reason !== 'interrupted') {
      skipOverlapping(core, definition, occurrence, occurrence.resolved_at);
    }
    if (endsSkipping(core, definition, occurrence)) {
      settleSkipping(core, definition);
    }
    // A success that a person asked for shows that they have seen to the failures before it.
    if (occurrence.state === 'succeeded' && !occurrence.key.startsWith('schedule:')) {
      settleAttention(core, `failure:${occurrence.definition_id}`);
    }
    if (definition.backlog.length > 0 && !holderOf(core, definition)) {
      reserveFromBacklog(core, definition);
    }
  }
  fireIfRebooted(core, definition);
  saveDefinition(core, definition);
  fireFollowers(core, definition, occurrence);
}

export function skipBacklog(core: Core, definition: StoredDefinition, reason: SkipReason): void {
  const slots = definition.backlog.splice(0);
  if (slots.length > 0) {
    const range = { first: Math.min(...slots), last: Math.max(...slots), count: slots.length };
    recordSkipped(core, definition, reason, range);
  }
}

/** Accounts for the slots from the cursor up to `now`. Returns whether there were any. */
export function skipThrough(core: Core, definition: StoredDefinition, reason: SkipReason, now: number): boolean {
  const range = definition.schedule && slotsOf(definition.schedule).between(definition.cursor, now);
  definition.cursor = Math.max(definition.cursor, now);
  if (range) {
    recordSkipped(core, definition, reason, range);
  }
  return Boolean(range);
}

function skipOverlapping(core: Core, definition: StoredDefinition, holder: Occurrence, now: number): void {
  if (isDue(definition, now) && skipThrough(core, definition, 'overlap', now)) {
    noteSkipping(core, definition, holder);
  }
}

function reserveFromBacklog(core: Core, definition: StoredDefinition): void {
  if (definition.damaged.length > 0) {
    skipBacklog(core, definition, 'paused');
  }
  for (let slot = definition.backlog.shift(); slot !== undefined; slot = definition.backlog.shift()) {
    if (!hasRun(core, definition, slot)) {
      const start = slot + jitterOf(definition.schedule, definition.name, slot);
      const wakeAt = start > Math.max(slot, core.clock.now()) ? start : undefined;
      reserve(core, definition, `schedule:${definition.revision}:${slot}`, { wakeAt });
      return;
    }
    recordSkipped(core, definition, 'already_ran', { first: slot, last: slot, count: 1 });
  }
}

function isDue({ next_slot }: StoredDefinition, now: number): boolean {
  return next_slot !== null && next_slot <= now;
}
