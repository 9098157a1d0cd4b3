import type { Core } from '../../core/core.js';
import { readPage } from '../../core/pages.js';
import type { Page } from '../../protocol/method.js';
import type { SkipReason, SlotReceipt } from '../../protocol/schedules.js';
import { ofLineage } from '../../runs/store.js';
import { recordDefinitionEvent, type StoredDefinition } from './definitions.js';
import { type SlotRange, slotsOf } from './slots.js';

const receiptsKept = 1000;

type ReceiptRow = SlotReceipt & { number: number };

/** Accounts for slots that did not run. Those that carry on from the last receipt, for its reason, are added to it. */
export function recordSkipped(core: Core, definition: StoredDefinition, reason: SkipReason, range: SlotRange): void {
  const { id, lineage_id, revision } = definition;
  const latest = latestReceipt(core, definition);
  const isAlike = latest?.revision === revision && latest.reason === reason;
  const carriesOn = isAlike && isNext(core, definition, latest, range);
  const number = (latest?.number ?? 0) + (carriesOn ? 0 : 1);
  core.ledger.run(
    `INSERT INTO slot_receipts (lineage_id, number, definition_id, revision, reason,
                                first_slot, last_slot, count, recorded_at)
     VALUES (:lineage_id, :number, :id, :revision, :reason, :first, :last, :count, :now)
     ON CONFLICT DO UPDATE SET last_slot = :last, count = count + :count, recorded_at = :now`,
    { lineage_id, number, id, revision, reason, ...range, now: core.clock.now() },
  );
  if (!carriesOn) {
    compact(core, lineage_id, number - receiptsKept);
    recordDefinitionEvent(core, 'definition.skipped', definition, { reason, ...range });
  }
}

/** An event is accounted for as a slot at the present time. */
export function recordSkippedEvent(core: Core, definition: StoredDefinition, reason: SkipReason): void {
  const now = core.clock.now();
  recordSkipped(core, definition, reason, { first: now, last: now, count: 1 });
}

/** Whether nothing lies between a receipt and a range. */
function isNext(
  { ledger }: Core,
  { schedule, lineage_id }: StoredDefinition,
  latest: ReceiptRow,
  range: SlotRange,
): boolean {
  if (!schedule || 'missed' in schedule) {
    return schedule !== null && slotsOf(schedule).after(latest.last_slot) === range.first;
  }
  const sql = `SELECT created_at FROM occurrences WHERE ${ofLineage} ORDER BY seq DESC LIMIT 1`;
  return (ledger.get<{ created_at: number }>(sql, lineage_id)?.created_at ?? 0) <= latest.last_slot;
}

/** Folds a receipt into the one after it, so that the total stays right while their number is bounded. */
function compact({ ledger }: Core, lineageId: string, number: number): void {
  ledger.run(
    `UPDATE slot_receipts AS kept
     SET reason = 'compacted', count = kept.count + old.count,
         first_slot = min(kept.first_slot, old.first_slot), last_slot = max(kept.last_slot, old.last_slot)
     FROM slot_receipts AS old
     WHERE old.lineage_id = :lineageId AND old.number = :number
       AND kept.lineage_id = :lineageId AND kept.number = :number + 1`,
    { lineageId, number },
  );
  ledger.run('DELETE FROM slot_receipts WHERE lineage_id = ? AND number = ?', lineageId, number);
}

export function latestReceipt({ ledger }: Core, { lineage_id }: StoredDefinition): ReceiptRow | undefined {
  return ledger.get('SELECT * FROM slot_receipts WHERE lineage_id = ? ORDER BY number DESC LIMIT 1', lineage_id);
}

/** Newest first. The receipt of a pause is stored when the pause ends; until then it is worked out here. */
export function listReceipts(
  core: Core,
  definition: StoredDefinition,
  offset: number,
  { since = 0, limit }: { since?: number; limit?: number } = {},
): Page<SlotReceipt> {
  const { id, lineage_id, revision, status, schedule, cursor } = definition;
  const now = core.clock.now();
  const paused = status === 'paused' && schedule ? slotsOf(schedule).between(cursor, now) : undefined;
  const sql = `SELECT definition_id, revision, reason, first_slot, last_slot, count, recorded_at, number
               FROM slot_receipts WHERE lineage_id = ? AND last_slot >= ?
               UNION ALL SELECT ?, ?, 'paused', ?, ?, ?, ?, 9e18 WHERE ?
               ORDER BY number DESC`;
  const parameters = [lineage_id, since, id, revision, paused?.first, paused?.last, paused?.count, now, paused ? 1 : 0];
  return readPage(core.ledger, { sql, parameters, offset, limit }, ({ number, ...receipt }: ReceiptRow) => receipt);
}
