import { codeOf } from '../../base/errors.js';
import type { inboxMethods } from '../../protocol/inbox.js';
import type { Core } from '../core.js';
import type { Call, Handlers } from '../handlers.js';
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

    'inbox.ack_all': (_params, call) =>
      call.commit(() => {
        const open = core.ledger.all<{ id: string }>(`SELECT id FROM inbox WHERE state = 'open' ORDER BY seq`);
        const items = open.map(({ id }) => getItem(core, id)).filter((item) => mayChange(call, item.session_id));
        for (const item of items) {
          acknowledge(core, item, item.revision);
        }
        const needed_action = items.filter((item) => item.needs_action).length;
        return { acknowledged: items.length, needed_action, passed_over: open.length - items.length };
      }),
  };
}

function mayChange(call: Call, sessionId: string | null): boolean {
  try {
    if (sessionId) {
      call.control(sessionId);
    }
    return true;
  } catch (error) {
    if (codeOf(error) === 'not_controller') {
      return false;
    }
    throw error;
  }
}
