import * as z from '../base/zod.js';
import { id, query, text, waitMs } from './method.js';
import type { DaemonStatus, LedgerEvent, Occurrence, OccurrenceState } from './records.js';
import type { Definition } from './schedules.js';

export interface Hello {
  protocol: number;
  version: string;
  epoch: string;
  worker_id: string;
}

export interface Overview {
  daemon: DaemonStatus;
  /** Unresolved occurrences, by state. */
  counts: Partial<Record<OccurrenceState, number>>;
  unresolved: Occurrence[];
  recent: Occurrence[];
  /** The schedules whose slots come next. */
  upcoming: Definition[];
  /** Open inbox items that need a person. */
  attention: number;
  warnings: string[];
}

export const daemonMethods = {
  /** The one method that tolerates unknown fields, so that a newer client can always open a connection. */
  hello: {
    ...query({}).returns<Hello>(),
    /** `inside` is the run whose step the client is, if it is one. */
    params: z.object({ protocol: z.int().min(1), version: z.string().optional(), inside: z.string().optional() }),
  },
  'daemon.status': query({}).returns<{ daemon: DaemonStatus }>(),
  'daemon.overview': query({}).returns<Overview>(),
  'daemon.stop': query({ now: z.boolean().default(false) }).returns<{ daemon: DaemonStatus; running: number }>(),
  /** Has the daemon act on the settings file now, rather than when it next needs a setting. */
  'daemon.reload': query({}).returns<{ daemon: DaemonStatus }>(),
  /** What macOS withholds from the daemon, of these directories and, if asked, the login keychain. */
  'daemon.access': query({ directories: z.array(text).max(1000), keychain: z.boolean().default(false) }).returns<{
    refused: { directory: string; message: string; hint: string }[];
    keychain_shut: boolean;
  }>(),
  /** Asks that a definition which is still capturing be dropped. The reply to that request says whether it was. */
  'requests.withdraw': query({ request_id: id }).returns<{ under_way: boolean }>(),
  /** Oldest first, after the cursor. Without one, the latest events. */
  'events.read': query({ after: z.int().min(0).optional(), task_id: id.optional(), wait_ms: waitMs }).returns<{
    items: LedgerEvent[];
    cursor: number;
  }>(),
};
