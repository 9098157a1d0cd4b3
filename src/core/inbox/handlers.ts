import type { inboxMethods } from '../../protocol/inbox.js';
import type { Core } from '../core.js';
import type { Handlers } from '../handlers.js';
import { readPage } from '../pages.js';
import { acknowledge, getItem, toItem } from './items.js';

export function inboxHandlers(core: Core): Handlers<typeof inboxMethods> {
  return {
    'inbox.list'({ offset, session_id, all }) {
      // Left to itself, SQLite would rather walk every open item in order than sort the few of a session.
      const items =
        session_id === undefined ? 'inbox WHERE ? IS NULL' : 'inbox INDEXED BY inbox_by_session WHERE session_id = ?';
      const sql = all
        ? `SELECT * FROM ${items} ORDER BY seq DESC`
        : `SELECT * FROM ${items} AND state = 'open' ORDER BY needs_action DESC, raised_at DESC`;
      return readPage(core.ledger, { sql, parameters: [session_id], offset }, toItem);
    },

    'inbox.inspect': ({ item_id }) => ({ item: getItem(core, item_id) }),

    'inbox.ack': ({ item_id, revision }, call) =>
      call.commit(() => {
        const item = getItem(core, item_id);
        if (item.session_id) {
          call.control(item.session_id);
        }
        acknowledge(core, item, revision);
        return { item: getItem(core, item_id) };
      }),
  };
}
