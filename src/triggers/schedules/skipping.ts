import { formatCount } from '../../base/quantities.js';
import type { Core } from '../../core/core.js';
import { hasItem, raiseAttention, settleAttention } from '../../core/inbox/items.js';
import type { Occurrence } from '../../protocol/records.js';
import type { StoredDefinition } from './definitions.js';
import { latestReceipt } from './receipts.js';
import { dayMs } from './zones.js';

// These change `remind_at` in the definition that they are given, and leave saving it to the caller.

/** Raises the schedule's one item about skipped slots. It counts as new evidence once a day. */
export function noteSkipping(core: Core, definition: StoredDefinition, holder?: Occurrence): void {
  const { id, lineage_id, name, session_id } = definition;
  const latest = latestReceipt(core, definition);
  const slots = formatCount(latest?.count ?? 0, 'slot');
  definition.remind_at ??= core.clock.now() + dayMs;
  raiseAttention(core, {
    source_key: `skipping:${lineage_id}`,
    kind: 'skipping',
    needs_action: true,
    session_id,
    definition_id: id,
    title: `${name}: skipping slots`,
    detail: holder
      ? `${slots} did not run, because ${holder.id} had not been resolved. No slot runs while one is unresolved.`
      : `${slots} came due while the daemon was down or the host asleep, and did not run.`,
    commands: [
      ...(holder?.resolved_at === null ? [`sal status ${holder.id}`, `sal cancel ${holder.id}`] : []),
      `sal schedules receipts ${id}`,
      `sal schedules pause ${id}`,
    ],
    evidence: definition.remind_at,
  });
}

/** A day on: says it again if the schedule is still held up, and otherwise lets the next skipped slot say it. */
export function remind(core: Core, definition: StoredDefinition, holder?: Occurrence): void {
  definition.remind_at = null;
  if (holder && latestReceipt(core, definition)?.reason === 'overlap') {
    noteSkipping(core, definition, holder);
  }
}

export function settleSkipping(core: Core, definition: StoredDefinition): void {
  definition.remind_at = null;
  settleAttention(core, `skipping:${definition.lineage_id}`);
}

/**
 * Whether the resolution of an occurrence ends the skipping: it cost no slot, or a person dealt with it. One that
 * merely outlasts its interval doesn't, or such a schedule would open and close its item with every run.
 */
export function endsSkipping(core: Core, definition: StoredDefinition, { id, state, created_at }: Occurrence): boolean {
  const costNoSlot = (latestReceipt(core, definition)?.recorded_at ?? 0) < created_at;
  return costNoSlot || state === 'cancelled' || hasItem(core, `occurrence:${id}`);
}
