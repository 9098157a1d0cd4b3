import type { Dashboard } from '../dashboard.js';
import type { Focus } from '../focus.js';
import { sessions } from '../panes.js';
import { labelled } from '../text.js';
import { ask, command } from './command.js';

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
