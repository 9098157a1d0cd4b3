import { notFound } from '../../base/errors.js';
import { formatDuration } from '../../base/quantities.js';
import type { Core } from '../../core/core.js';
import { recordEvent } from '../../core/events.js';
import { readPage } from '../../core/pages.js';
import { stored } from '../../core/stored-json.js';
import type { Entry, EntryDetail, EntryState, FailureReason } from '../../protocol/queue.js';
import { jobFile } from '../plugins/places.js';
import { tellInbox } from './attention.js';

/** Named one by one, so that the nonce is in no record by accident. */
export const entryColumns = `id, project, action, action_version, mode, node, content_hash, state, reason, error,
  priority, ttl_seconds, drain_id, created_at, claimed_at, expires_at, finished_at`;

export type EntryRow = Omit<Entry, 'file'>;
export type Outcome = { report: unknown } | { reason: FailureReason; error: string | null; report?: unknown };

const longestError = 4096;
export const mostAtOnce = 1000;

export function toEntry<Row extends EntryRow>({ paths }: Core, row: Row): Row & Entry {
  return { ...row, file: row.mode === 'local' ? null : jobFile(paths.state, row.id) };
}

export function noSuchEntry(id: string) {
  return notFound('entry', id, 'See `sal queue list`.');
}

export function hasEntry({ ledger }: Core, id: string): boolean {
  return ledger.get('SELECT 1 FROM queue_entries WHERE id = ?', id) !== undefined;
}

export function getEntry(core: Core, id: string): EntryDetail {
  const sql = `SELECT ${entryColumns}, batch, report, usage FROM queue_entries WHERE id = ?`;
  const found = core.ledger.get<EntryRow & Record<'batch' | 'report' | 'usage', string | null>>(sql, id);
  if (!found) {
    throw noSuchEntry(id);
  }
  const { batch, report, usage, ...row } = found;
  const nodes = row.node === null ? (stored.texts(batch) ?? []) : [row.node];
  return { ...toEntry(core, row), nodes, report: stored.anything(report) ?? null, usage: stored.object(usage) ?? null };
}

export function listEntries(
  core: Core,
  filter: { project?: string; state?: EntryState; action?: string },
  offset: number,
) {
  const { state, ...bound } = filter;
  const given = Object.entries(bound).filter(([, value]) => value !== undefined);
  // The state is spelt out because only then can SQLite use the partial index for it.
  const conditions = [...given.map(([column]) => `${column} = ?`), state ? `state = '${state}'` : 'true'];
  const sql = `SELECT ${entryColumns} FROM queue_entries WHERE ${conditions.join(' AND ')} ORDER BY seq DESC`;
  const parameters = given.map(([, value]) => value);
  return readPage(core.ledger, { sql, parameters, offset }, (row: EntryRow) => toEntry(core, row));
}

export function countEntries({ ledger }: Core, project?: string): Record<EntryState, number> {
  const rows = ledger.all<{ state: EntryState; count: number }>(
    `SELECT state, sum(count) AS count FROM queue_counts WHERE ${project ? 'project = ?' : '? IS NULL'} GROUP BY state`,
    project,
  );
  const counts = Object.fromEntries(rows.map((row) => [row.state, row.count]));
  return { queued: 0, running: 0, completed: 0, failed: 0, ...counts };
}

export function recordEntryEvent(core: Core, type: string, { id, action, node, reason, drain_id }: EntryRow): void {
  recordEvent(
    core,
    type,
    {},
    { entry_id: id, action, node, reason: reason ?? undefined, drain_id: drain_id ?? undefined },
  );
}

/** Inside a write. Returns nothing if the entry had finished already. */
export function finishEntry(core: Core, id: string, outcome: Outcome): Entry | undefined {
  const failure = 'reason' in outcome ? outcome : undefined;
  const row = core.ledger.get<EntryRow>(
    `UPDATE queue_entries
     SET state = ?, reason = ?, error = ?, report = ?, finished_at = ?
     WHERE id = ? AND finished_at IS NULL
     RETURNING ${entryColumns}`,
    failure ? 'failed' : 'completed',
    failure?.reason,
    failure?.error?.slice(0, longestError),
    JSON.stringify(outcome.report),
    core.clock.now(),
    id,
  );
  if (!row) {
    return undefined;
  }
  const entry = toEntry(core, row);
  recordEntryEvent(core, `queue.${row.state}`, row);
  tellInbox(core, entry, outcome.report);
  core.ledger.afterCommit(() => core.wakeups.announce(id));
  return entry;
}

/** Inside a write: fails some of the entries that meet a condition. Call it until it returns none. */
export function failSome(core: Core, condition: string, values: unknown[], outcomeOf: (row: EntryRow) => Outcome) {
  const sql = `SELECT ${entryColumns} FROM queue_entries WHERE ${condition} LIMIT ${mostAtOnce}`;
  return core.ledger.all<EntryRow>(sql, ...values).flatMap((row) => finishEntry(core, row.id, outcomeOf(row)) ?? []);
}

/** Inside a write. */
export function reapExpired(core: Core, project: string): Entry[] {
  // The plus keeps SQLite to the index of running entries.
  const isExpired = `state = 'running' AND expires_at <= ? AND +project = ?`;
  const entries = failSome(core, isExpired, [core.clock.now(), project], expiryOf);
  recordEvent(core, 'run.reap.completed', {}, { project, reapedCount: entries.length });
  return entries;
}

export function expiryOf({ ttl_seconds }: Pick<Entry, 'ttl_seconds'>): Outcome {
  return { reason: 'abandoned', error: `It had no result ${formatDuration(ttl_seconds * 1000)} after it was claimed.` };
}
