import type { Core } from '../../core/core.js';
import type { Entry } from '../../protocol/queue.js';
import { expiryOf, finishEntry } from './entries.js';

const mostAtOnce = 1000;

/** Inside a write. */
export function reapExpired(core: Core, project: string): Entry[] {
  const expired = core.ledger.all<Pick<Entry, 'id' | 'ttl_seconds'>>(
    `SELECT id, ttl_seconds FROM queue_entries INDEXED BY queue_running
     WHERE state = 'running' AND expires_at <= ? AND project = ?
     ORDER BY expires_at
     LIMIT ?`,
    core.clock.now(),
    project,
    mostAtOnce,
  );
  return expired.flatMap((entry) => finishEntry(core, entry.id, expiryOf(entry)) ?? []);
}
