import { contextLines } from '../context-lines.js';
import { sources } from '../panes.js';
import { command, confirm, showWhole } from './command.js';

export const queueCommands = [
  command({
    title: 'Inspect an entry and its report',
    shortcut: ['i', 'inspect'],
    choices: sources.Queue,
    target: ({ entry }) => entry,
    async run(ui, { id }) {
      const { entry } = await ui.host.client.query('queue.show', { entry_id: id });
      showWhole(ui, 'Queue entry', contextLines({ entry }), { nodes: entry.nodes, report: entry.report });
    },
  }),

  command({
    title: 'Cancel an entry',
    shortcut: ['x', 'cancel'],
    choices: sources.Queue,
    target: ({ entry }) => entry?.finished_at === null && entry,
    run: (ui, { id }, focus) =>
      confirm(ui, { label: `Cancel ${id}`, method: 'queue.cancel', params: { entry_id: id } }, contextLines(focus)),
  }),
];
