import { protocolVersion, version } from '../base/installation.js';
import { isolate } from '../base/isolate.js';
import { isKeychainShut, withheldConsent } from '../base/mac-access.js';
import type { Core } from '../core/core.js';
import { readEvents } from '../core/events.js';
import type { Handlers } from '../core/handlers.js';
import { countNeedingAction } from '../core/inbox/items.js';
import type { daemonMethods, Overview } from '../protocol/daemon.js';
import type { DaemonStatus, OccurrenceState } from '../protocol/records.js';
import type { Claims } from '../runs/claim/claims.js';
import { listRuns } from '../runs/listing.js';
import { type OccurrenceRow, selectOccurrences, toOccurrence } from '../runs/store.js';
import { schemaOf } from '../storage/migrations.js';
import { upcomingDefinitions } from '../triggers/schedules/views.js';

export interface Lifetime {
  isStopping: boolean;
  /** How many occurrences this worker is taking forward. */
  running(): number;
  stop(now: boolean): void;
}

const recentShown = 8;

export function daemonHandlers(core: Core, lifetime: Lifetime, claims: Claims): Handlers<typeof daemonMethods> {
  const schema = schemaOf(core.ledger.database);
  const status = (): DaemonStatus => {
    isolate('Looking at the ledger', () => core.ledger.checkFiles());
    return {
      pid: process.pid,
      supervisor_pid: process.connected ? process.ppid : null,
      ready: core.readiness.ready && !lifetime.isStopping,
      reason: core.readiness.reason ?? (lifetime.isStopping ? 'stopping' : null),
      schema,
      version,
    };
  };
  return {
    hello: ({ protocol }) => ({
      protocol: Math.min(protocol, protocolVersion),
      version,
      epoch: core.epoch,
      worker_id: core.workerId,
    }),

    'daemon.status': () => ({ daemon: status() }),

    'daemon.overview': () => ({ daemon: status(), ...overview(core, claims) }),

    'daemon.stop'({ now }) {
      lifetime.stop(now);
      return { daemon: status(), running: lifetime.running() };
    },

    'daemon.reload'() {
      core.settings.takeChange();
      core.signals.emit('settings');
      return { daemon: status() };
    },

    async 'daemon.access'({ directories, keychain }) {
      const refusals = directories.map(async (directory) => {
        const refusal = await withheldConsent(directory);
        return refusal ? [{ directory, message: refusal.message, hint: refusal.hint ?? '' }] : [];
      });
      return { refused: (await Promise.all(refusals)).flat(), keychain_shut: keychain && (await isKeychainShut()) };
    },

    'requests.withdraw': ({ request_id }, call) => ({ under_way: call.withdraw(request_id) }),

    'events.read'({ after, task_id, wait_ms }, call) {
      const read = () => readEvents(core, after, task_id);
      return core.wakeups.until('events', { ms: wait_ms, signal: call.signal }, read, ({ items }) => items.length > 0);
    },
  };
}

function overview(core: Core, claims: Claims): Omit<Overview, 'daemon'> {
  const counts = core.ledger.all<{ state: OccurrenceState; count: number }>(
    'SELECT state, count(*) AS count FROM occurrences WHERE resolved_at IS NULL GROUP BY state',
  );
  const recent = core.ledger.all<OccurrenceRow>(
    `${selectOccurrences} WHERE resolved_at IS NOT NULL ORDER BY seq DESC LIMIT ?`,
    recentShown,
  );
  const { problem } = core.settings;
  return {
    counts: Object.fromEntries(counts.map(({ state, count }) => [state, count])),
    unresolved: listRuns(core, { unresolved: true }).items.map((occurrence) => claims.explain(occurrence)),
    recent: recent.map(toOccurrence),
    upcoming: upcomingDefinitions(core),
    attention: countNeedingAction(core),
    warnings: problem ? [`${problem.message} The last valid settings are in force.`] : [],
  };
}
