import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { hasEntry } from '../../audit/queue/entries.js';
import { codeOf } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import { findOccurrence } from '../../runs/store.js';
import { baselineOwner } from '../../workspace/baseline.js';
import { isCacheName } from '../../workspace/cache-files.js';
import { batchesOf, writeToFree } from './reclaim.js';

/** A repeated request is recognised for this long, whatever the retention settings are. */
const replyAgeMs = 30 * 86_400_000;
const mostReplies = 250_000;
const mostEvents = 500_000;
const mostWorkers = 100;
const mostCacheBytes = 256 * 1024 * 1024;
const rowsAtOnce = 1000;

interface Journal {
  table: string;
  timeColumn: string;
  cutoff: number;
  mostRows: number;
  /** Which of its old rows may go. */
  condition?: string;
}

/** Bounds the tables that no occurrence takes with it. */
export async function pruneJournals(core: Core, cutoff: number): Promise<void> {
  const journals: Journal[] = [
    {
      table: 'events',
      timeColumn: 'at',
      cutoff,
      mostRows: mostEvents,
      condition: 'NOT EXISTS (SELECT 1 FROM tasks WHERE tasks.id = events.task_id)',
    },
    {
      table: 'inbox',
      timeColumn: 'created_at',
      cutoff,
      mostRows: Number.MAX_SAFE_INTEGER,
      condition: `(state = 'resolved' OR needs_action = 0) AND coalesce(resolved_at, raised_at) <= :cutoff`,
    },
    { table: 'replies', timeColumn: 'saved_at', cutoff: core.clock.now() - replyAgeMs, mostRows: mostReplies },
    {
      table: 'queue_drains',
      timeColumn: 'started_at',
      cutoff,
      mostRows: mostEvents,
      condition: 'finished_at IS NOT NULL',
    },
    { table: 'workers', timeColumn: 'started_at', cutoff: 0, mostRows: mostWorkers },
  ];
  for (const journal of journals) {
    await pruneJournal(core, journal);
  }
}

/** Rows are in the order of their time, so the walk ends at the first batch that has no old one. */
async function pruneJournal(core: Core, { table, timeColumn, cutoff, mostRows, condition = 'TRUE' }: Journal) {
  const newest = core.ledger.get<{ seq: number | null }>(`SELECT max(rowid) AS seq FROM ${table}`)?.seq ?? 0;
  const limits = { cutoff, excess: newest - mostRows };
  for (let after = 0; ; ) {
    const old = core.ledger.all<{ seq: number; goes: number }>(
      `SELECT seq, goes
       FROM (SELECT rowid AS seq, ${timeColumn} AS at, ${condition} AS goes
             FROM ${table} WHERE rowid > :after ORDER BY rowid LIMIT :rowsAtOnce)
       WHERE at <= :cutoff OR seq <= :excess`,
      { ...limits, after, rowsAtOnce },
    );
    if (old.length === 0) {
      return;
    }
    const rows = JSON.stringify(old.filter(({ goes }) => goes).map(({ seq }) => seq));
    const remove = `DELETE FROM ${table} WHERE rowid IN (SELECT value FROM json_each(:rows)) AND ${condition}`;
    await (rows === '[]' ? nextTurn() : writeToFree(core, () => core.ledger.run(remove, { rows, cutoff })));
    after = Math.max(...old.map(({ seq }) => seq));
  }
}

/** Old hash caches, the oldest beyond a total size, spent baselines, and old logs whose record a restore has forgotten. */
export async function leftoverFiles(core: Core, cutoff: number): Promise<string[]> {
  const cacheNames = await namesIn(core.paths.cache);
  const baselines = cacheNames.filter((name) => {
    const owner = baselineOwner(name);
    return owner !== undefined && findOccurrence(core, owner)?.resolved_at !== null;
  });
  const caches = await newestFirst(core.paths.cache, cacheNames.filter(isCacheName));
  let cacheBytes = 0;
  const oldCaches = caches.filter(({ size, mtimeMs }) => {
    cacheBytes += size;
    return mtimeMs <= cutoff || cacheBytes > mostCacheBytes;
  });
  const unrecorded: string[] = [];
  for (const names of batchesOf(await namesIn(core.paths.logs))) {
    unrecorded.push(
      ...names.filter((name) => /^(occ|ent)_\w+$/.test(name) && !findOccurrence(core, name) && !hasEntry(core, name)),
    );
    await nextTurn();
  }
  const oldLogs = (await newestFirst(core.paths.logs, unrecorded)).filter(({ mtimeMs }) => mtimeMs <= cutoff);
  return [
    ...[...oldCaches, ...oldLogs].map(({ path }) => path),
    ...baselines.map((name) => join(core.paths.cache, name)),
  ];
}

/** A person who needs space may have removed the whole directory. */
function namesIn(directory: string): Promise<string[]> {
  return readdir(directory).catch((error) => (codeOf(error) === 'ENOENT' ? [] : Promise.reject(error)));
}

async function newestFirst(directory: string, names: string[]) {
  const found = [];
  for (const path of names.map((name) => join(directory, name))) {
    const stats = await stat(path).catch(() => undefined);
    if (stats) {
      found.push({ path, size: stats.size, mtimeMs: stats.mtimeMs });
    }
  }
  return found.sort((left, right) => right.mtimeMs - left.mtimeMs);
}
