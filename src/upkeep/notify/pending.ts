import type { Core } from '../../core/core.js';
import { recordEvent } from '../../core/events.js';
import { raiseAttention, settleAttention } from '../../core/inbox/items.js';
import { failingSource } from '../../core/inbox/notifications.js';
import { stored } from '../../core/stored-json.js';
import type { InboxItem } from '../../protocol/inbox.js';
import type { NotificationOutcome } from '../../protocol/storage.js';
import { unrecordedItem } from './deliver.js';

export interface Pending {
  seq: number;
  item: InboxItem;
  failures: number;
  due_at: number;
}

export const longestRetryMs = 3_600_000;

/** The earliest of those that need a person, then the earliest of the rest. */
export function firstPending(core: Core, limit: number): Pending[] {
  const sql = 'SELECT seq, item, failures, due_at FROM notifications WHERE needs_action = ? ORDER BY due_at LIMIT ?';
  return [1, 0]
    .flatMap((needsAction) => core.ledger.all<Omit<Pending, 'item'> & { item: string }>(sql, needsAction, limit))
    .map((row) => ({ ...row, item: stored.item(row.item) ?? damagedItem(core) }));
}

function damagedItem(core: Core): InboxItem {
  const words = { kind: 'damaged', title: 'A notification was damaged', detail: 'The inbox has what it was about.' };
  return unrecordedItem(core, { ...words, commands: ['sal inbox list'], needs_action: true });
}

/** What is left to do after a try: nothing, or another try later. */
export function afterTry(core: Core, pending: Pending, { delivered }: NotificationOutcome): Pending | undefined {
  const { attempts, retryMs, command } = core.settings.current.notify;
  if (delivered || command === undefined || pending.failures + 1 >= attempts) {
    return undefined;
  }
  const waitMs = Math.min(retryMs * 2 ** pending.failures, longestRetryMs);
  return { ...pending, failures: pending.failures + 1, due_at: core.clock.now() + waitMs };
}

/** Inside a write. */
export function recordTry(core: Core, pending: Pending, outcome: NotificationOutcome): void {
  const again = afterTry(core, pending, outcome);
  if (again) {
    core.ledger.run('UPDATE notifications SET failures = :failures, due_at = :due_at WHERE seq = :seq', again);
    return;
  }
  core.ledger.run('DELETE FROM notifications WHERE seq = ?', pending.seq);
  const data = { item_id: pending.item.id, revision: pending.item.revision, attempts: pending.failures + 1 };
  if (outcome.delivered) {
    recordEvent(core, 'notification.delivered', {}, data);
    settleAttention(core, failingSource);
  } else if (core.settings.current.notify.command !== undefined) {
    recordEvent(core, 'notification.failed', {}, { ...data, message: outcome.message });
    raiseAttention(core, {
      source_key: failingSource,
      kind: 'notification_failed',
      needs_action: true,
      title: 'Notifications are not getting through',
      detail: `"${pending.item.title}" was given up on. ${outcome.message}`,
      commands: ['sal notify test', 'sal config get notify.command'],
      evidence: core.settings.current.notify.command,
    });
  }
}
