import { setTimeout as delay } from 'node:timers/promises';
import { dropData } from '../../audit/queue/reset.js';
import type { Core } from '../../core/core.js';
import { recordEvent } from '../../core/events.js';
import type { Handlers } from '../../core/handlers.js';
import type { backupMethods } from '../../protocol/backup.js';

/** A backup that was suspended at a terminal must not stop pruning for ever. */
const longestHoldMs = 6 * 3_600_000;

export function backupHandlers(core: Core): Handlers<typeof backupMethods> {
  return {
    'backup.hold'(_params, { signal }) {
      void core.holds.everything(() => delay(longestHoldMs, undefined, { signal }).catch(() => {}));
      return { hold: { expires_at: core.clock.now() + longestHoldMs } };
    },

    async 'db.reset'({ project }, call) {
      core.readiness.require();
      const entries = await dropData(core, project);
      return call.commit(() => {
        recordEvent(core, 'queue.reset', {}, { project, entries });
        return { entries };
      });
    },
  };
}
