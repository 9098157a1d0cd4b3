import { contextLines, savedLines } from '../context-lines.js';
import type { Dashboard } from '../dashboard.js';
import type { Focus } from '../focus.js';
import { sessions, sources } from '../panes.js';
import { labelled } from '../text.js';
import { always, ask, command, confirm, showWhole } from './command.js';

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

export const outboxCommands = [
  command({ title: 'Review unsent and rejected actions', target: always, run: (ui) => ui.show('Outbox') }),

  command({
    title: 'Send an action again, as it was saved',
    shortcut: ['r', 'retry'],
    choices: sources.Outbox,
    target: ({ saved }) => saved,
    run: (ui, saved) =>
      ask(ui, {
        title: 'Send it again, exactly as it was saved?',
        body: savedLines(saved),
        async submit() {
          await ui.host.courier.deliver(saved).finally(ui.refresh);
          ui.tell(`Delivered from the outbox: ${saved.label}.`, 'green');
        },
      }),
  }),

  command({
    title: 'Drop an action',
    shortcut: ['x', 'drop'],
    choices: sources.Outbox,
    target: ({ saved }) => saved,
    run: (ui, saved) =>
      ask(ui, {
        title: 'Drop it? If the daemon accepted it already, that stands',
        body: savedLines(saved),
        async submit() {
          ui.host.outbox.drop(saved.id);
          await ui.refresh();
        },
      }),
  }),
];

/** The session that was lost comes before a selected one that is free, since the notice says that T takes it back. */
function sessionToTake({ session }: Focus, { host, lostSessionId }: Dashboard): string | null {
  const selected = session && host.leases.standing(session.id) !== 'controlling' ? session : undefined;
  return selected?.controlled ? selected.id : (lostSessionId ?? selected?.id ?? null);
}

export const sessionCommands = [
  command({
    title: 'Take control of a session',
    shortcut: ['T', 'take control'],
    choices: sessions,
    target: sessionToTake,
    async run(ui, session_id) {
      const { id, cwd, controlled } = (await ui.host.client.query('sessions.inspect', { session_id })).session;
      ask(ui, {
        title: controlled ? 'Take this session from the client that controls it?' : 'Take control of this session?',
        body: [labelled('Session', id), labelled('Directory', cwd)],
        async submit() {
          const { leases } = ui.host;
          const before = ui.sessionId;
          await leases.hold(id, controlled);
          ui.sessionId = id;
          await (before !== null && before !== id ? leases.release(before) : undefined);
          await ui.refresh();
        },
      });
    },
  }),

  command({
    title: 'Release the controlled session',
    target: (_, { sessionId }) => sessionId,
    async run(ui, sessionId) {
      ui.sessionId = null;
      await ui.host.leases.release(sessionId).finally(ui.refresh);
    },
  }),
];
