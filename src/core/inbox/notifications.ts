import type { InboxItem } from '../../protocol/inbox.js';
import type { Core } from '../core.js';
import { signalAfterCommit } from '../signals.js';

/** The inbox item that says notifications are failing. It is never itself sent. */
export const failingSource = 'notify:failing';
/** Once this many have been queued behind it, a notification stays only if it says what still needs a person. */
const longestBacklog = 10_000;

/** Inside the write that raises the item: queues it for `notify.command`, if the settings ask for that. */
export function queueNotification(core: Core, item: InboxItem, isSent?: boolean): void {
  const { ledger, clock, settings } = core;
  const { command, results } = settings.current.notify;
  if (command === undefined || !(isSent ?? (item.needs_action || results)) || item.source_key === failingSource) {
    return;
  }
  const added = ledger.get<{ seq: number }>(
    'INSERT INTO notifications (item, needs_action, due_at) VALUES (?, ?, ?) RETURNING seq',
    JSON.stringify(item),
    Number(item.needs_action),
    clock.now(),
  );
  ledger.run(
    `DELETE FROM notifications
     WHERE seq = ? - ? AND NOT EXISTS (
       SELECT 1 FROM inbox
       WHERE id = iif(json_valid(item), item ->> 'id', NULL) AND revision = iif(json_valid(item), item ->> 'revision', NULL)
         AND state = 'open' AND inbox.needs_action = 1)`,
    added?.seq,
    longestBacklog,
  );
  signalAfterCommit(core, 'notification');
}
