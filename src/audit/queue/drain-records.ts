import { notFound } from '../../base/errors.js';
import { limits } from '../../base/limits.js';
import type { Core } from '../../core/core.js';
import type { Drain, DrainPage, EntryEvent } from '../../protocol/queue.js';
import { type Amounts, rounded } from '../../runs/agent-limits.js';
import { countEntries, getEntry } from './entries.js';

export function getDrain(core: Core, id: string): Drain {
  const row = core.ledger.get<Omit<Drain, 'limits' | 'charges' | 'queued'> & Amounts & { limits: string }>(
    `SELECT id, project, terms -> 'limits' AS limits, requests, tokens, cost_usd, started, completed, failed,
            reason, message, started_at, finished_at
     FROM queue_drains WHERE id = ?`,
    id,
  );
  if (!row) {
    throw notFound('drain', id, 'Start another with `sal queue run`.');
  }
  const { requests, tokens, cost_usd, ...drain } = row;
  const charges = { requests, tokens, cost_usd: rounded(cost_usd) };
  return { ...drain, limits: JSON.parse(row.limits), charges, queued: countEntries(core, row.project).queued };
}

export function followDrain(core: Core, id: string, after: number): DrainPage {
  const rows = core.ledger.all<{ seq: number; type: string; id: string }>(
    `SELECT events.seq, type, entry.id FROM events CROSS JOIN queue_entries AS entry ON entry.id = data ->> 'entry_id'
     WHERE events.seq > ? AND data ->> 'drain_id' = ?
     ORDER BY events.seq LIMIT ${limits.pageItems}`,
    after,
    id,
  );
  const events = rows.map((row) => {
    const { report, usage, ...entry } = getEntry(core, row.id);
    const unfinished = { state: 'running', reason: null, error: null, finished_at: null } as const;
    return toEntryEvent({ ...entry, ...(row.type === 'queue.claimed' ? unfinished : { report, usage }) });
  });
  return { drain: getDrain(core, id), events, cursor: rows.at(-1)?.seq ?? after };
}

export function toEntryEvent(entry: EntryEvent['entry']): EntryEvent {
  const type = entry.state === 'running' ? 'queue.claimed' : `queue.${entry.state}`;
  return { type, at: entry.finished_at ?? entry.claimed_at, entry_id: entry.id, entry };
}

/** Inside a write. The first reason stands. */
export function stopDrain({ ledger }: Core, id: string | null, reason: Drain['reason'], message?: string): void {
  ledger.run('UPDATE queue_drains SET reason = ?, message = ? WHERE id = ? AND reason IS NULL', reason, message, id);
}
