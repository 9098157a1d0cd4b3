import { existsSync } from 'node:fs';
import type { Core } from '../../core/core.js';
import type { Entry } from '../../protocol/queue.js';
import { type EntryRow, entryColumns, finishEntry, recordEntryEvent, toEntry } from './entries.js';

export interface Claimant {
  project: string;
  /** Without it, any action. */
  actions?: string[];
  /** Set when the daemon will run the entry itself. */
  workerId?: string;
  drainId?: string;
}

const nextOfAll = `
  SELECT seq FROM queue_entries INDEXED BY queue_in_order
  WHERE project = :project AND state = 'queued'
  ORDER BY priority DESC, seq
  LIMIT 1`;

/** The best of each action's first entry, so that the entries of other actions cost nothing. */
const nextOfActions = `
  SELECT seq FROM queue_entries
  WHERE seq IN (
    SELECT (
      SELECT seq FROM queue_entries INDEXED BY queue_in_order_by_action
      WHERE project = :project AND action = wanted.value AND state = 'queued'
      ORDER BY priority DESC, seq
      LIMIT 1
    )
    FROM json_each(:actions) AS wanted
  )
  ORDER BY priority DESC, seq
  LIMIT 1`;

const [claimAny = '', claimOfActions = ''] = [nextOfAll, nextOfActions].map(
  (next) => `
    UPDATE queue_entries
    SET state = 'running', claimed_at = :now, expires_at = :now + ttl_seconds * 1000, worker_id = :workerId,
        drain_id = :drainId
    WHERE seq = (${next}) AND state = 'queued'
    RETURNING ${entryColumns}, nonce`,
);

export const missingJobFile = { reason: 'job-file-missing', error: 'Its job file has been removed.' } as const;

/** Inside a write. */
export function claimEntry(
  core: Core,
  { project, actions, workerId, drainId }: Claimant,
): (Entry & { nonce: string }) | null {
  const values = { project, actions: JSON.stringify(actions), workerId, drainId, now: core.clock.now() };
  const row = core.ledger.get<EntryRow & { nonce: string }>(actions ? claimOfActions : claimAny, values);
  if (!row) {
    return null;
  }
  recordEntryEvent(core, 'queue.claimed', row);
  return toEntry(core, row);
}

const mostPassedOver = 1000;

/** For an outside runner, which could do nothing with an entry that has lost its job file. */
export function claimRunnable(core: Core, claimant: Claimant) {
  for (let passed = 0; ; passed++) {
    const entry = claimEntry(core, claimant);
    if (!entry?.file || existsSync(entry.file) || passed === mostPassedOver) {
      return entry;
    }
    finishEntry(core, entry.id, missingJobFile);
  }
}
