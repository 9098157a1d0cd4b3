import { itemLines } from '../context-lines.js';
import { Sheet } from '../dialogs.js';
import { sources, wholeInbox } from '../panes.js';
import { always, command } from './command.js';

export const inboxCommands = [
  command({
    title: 'Acknowledge an item',
    shortcut: ['a', 'ack'],
    choices: sources.Inbox,
    target: ({ item }) => item?.state === 'open' && item,
    run(ui, { id: item_id, revision, title, session_id }) {
      const action = { label: `Acknowledge ${title}`, params: { item_id, revision }, session_id };
      ui.send({ ...action, method: 'inbox.ack' }).catch((error) => ui.report(error));
    },
  }),

  command({
    title: 'Inspect an item',
    shortcut: ['i', 'inspect'],
    choices: sources.Inbox,
    target: ({ item }) => item,
    run(ui, item) {
      ui.dialog = new Sheet('Inbox item', itemLines(item));
    },
  }),

  command({ title: 'List the open items of all sessions', target: always, run: (ui) => ui.show('Inbox') }),

  command({
    title: 'List settled items too',
    target: always,
    run: (ui) => ui.show('Inbox', { source: wholeInbox }),
  }),
];
