import type { Core } from '../core/core.js';
import { recordEvent } from '../core/events.js';
import type { Handlers } from '../core/handlers.js';
import { reportFailure } from '../core/report.js';
import type { sessionMethods } from '../protocol/tasks.js';
import { createSession, getSession, listSessions, sourceDirectory } from './sessions.js';

export function sessionHandlers(core: Core): Handlers<typeof sessionMethods> {
  return {
    async 'sessions.create'({ cwd }, call) {
      const source = await sourceDirectory(core, cwd);
      return call.commit(() => ({ session: getSession(core, createSession(core, source)) }));
    },

    'sessions.inspect': ({ session_id }) => ({ session: getSession(core, session_id) }),

    'sessions.list': ({ offset }) => listSessions(core, offset),

    'sessions.acquire'({ session_id, takeover }, call) {
      const { controlled } = getSession(core, session_id);
      const lease = core.controllers.acquire(session_id, takeover);
      call.signal.addEventListener('abort', () => core.controllers.release(session_id, lease.controller));
      if (controlled) {
        core.ledger
          .write(() => recordEvent(core, 'session.taken_over', {}, { session_id }))
          .catch((error) => reportFailure('Recording a takeover', error));
      }
      return { lease };
    },

    'sessions.heartbeat': ({ session_id, controller }) => ({ lease: core.controllers.renew(session_id, controller) }),

    'sessions.release'({ session_id, controller }) {
      core.controllers.release(session_id, controller);
      return { session: getSession(core, session_id) };
    },
  };
}
