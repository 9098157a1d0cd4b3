import { setImmediate as nextTurn } from 'node:timers/promises';
import { limits } from '../base/limits.js';
import type { Core } from '../core/core.js';
import { readPage } from '../core/pages.js';
import type { Page } from '../protocol/method.js';
import type { ListedRun, RunFilter } from '../protocol/run-listing.js';
import { unknownSchedule } from './meant-name.js';
import { type OccurrenceRow, occurrenceColumns, ofLineage, toOccurrence } from './store.js';

type Condition = [sql: string, ...parameters: unknown[]];

const directory = '(SELECT cwd FROM sessions WHERE sessions.id = occurrences.session_id)';
const searchedText = `concat_ws(char(10), id, name, key, reason, message, ${directory})`;

/** How many runs a search looks at in one turn of the event loop. */
const runsPerTurn = 1000;

/** Its directory must be a real path. */
type Request = RunFilter & { offset?: number; limit?: number };

/** Newest first. */
export function listRuns(core: Core, { offset = 0, limit, ...filter }: Request): Page<ListedRun> {
  const index = filter.unresolved ? 'INDEXED BY occurrences_unresolved' : '';
  return readRuns(core, conditionOf(core, filter), { offset, limit, index });
}

/** The same for a text or a directory, which no index finds. Other work goes on between the parts of the search. */
export async function searchRuns(
  core: Core,
  { offset = 0, limit = limits.pageItems, ...filter }: Request,
  signal: AbortSignal,
): Promise<Page<ListedRun>> {
  const [condition, ...parameters] = conditionOf(core, filter);
  const selectFloor = `SELECT seq FROM occurrences WHERE seq < ? ORDER BY seq DESC LIMIT 1 OFFSET ${runsPerTurn - 1}`;
  const selectMatches = `SELECT seq FROM occurrences NOT INDEXED
                         WHERE seq >= ? AND seq < ? AND ${condition} ORDER BY seq DESC`;
  const end = offset + limit;
  const found: number[] = [];
  for (let ceiling = Number.MAX_SAFE_INTEGER; ceiling > 0 && found.length <= end; ) {
    await nextTurn();
    signal.throwIfAborted();
    const floor = core.ledger.get<{ seq: number }>(selectFloor, ceiling)?.seq ?? 0;
    found.push(...core.ledger.all<{ seq: number }>(selectMatches, floor, ceiling, ...parameters).map(({ seq }) => seq));
    ceiling = floor;
  }
  const ofPage: Condition = ['seq IN (SELECT value FROM json_each(?))', JSON.stringify(found.slice(offset, end))];
  return { ...readRuns(core, ofPage, { offset: 0, limit }), next_offset: found.length > end ? end : null };
}

function readRuns(
  { ledger }: Core,
  [condition, ...parameters]: Condition,
  { index = '', ...page }: { offset: number; limit?: number; index?: string },
): Page<ListedRun> {
  const sql = `SELECT ${occurrenceColumns}, ${directory} AS cwd
               FROM occurrences ${index} WHERE ${condition} ORDER BY seq DESC`;
  return readPage(ledger, { sql, parameters, ...page }, (row: OccurrenceRow & { cwd: string }) => ({
    ...toOccurrence(row),
    cwd: row.cwd,
  }));
}

/** The cheap tests come first, because SQLite tries them in order. */
function conditionOf(core: Core, { unresolved, states, schedule, cwd, since, until, search }: RunFilter): Condition {
  const conditions: (Condition | false)[] = [
    unresolved === true && ['resolved_at IS NULL'],
    schedule !== undefined && [ofLineage, requireLineage(core, schedule)],
    states !== undefined && ['state IN (SELECT value FROM json_each(?))', JSON.stringify(states)],
    since !== undefined && ['coalesce(started_at, created_at) >= ?', since],
    until !== undefined && ['coalesce(started_at, created_at) < ?', until],
    cwd !== undefined && [`instr(${directory} || '/', ?) = 1`, cwd.replace(/\/?$/, '/')],
    search !== undefined && [`${searchedText} GLOB ?`, `*${caselessGlob(search)}*`],
  ];
  const given = conditions.filter((condition) => condition !== false);
  return [given.map(([sql]) => sql).join(' AND ') || 'TRUE', ...given.flatMap(([, ...values]) => values)];
}

/** SQLite's LIKE ignores the case of ASCII alone, so each letter becomes a class of its two cases. */
function caselessGlob(text: string): string {
  return text.replace(/[\p{L}*?[]/gu, (character) => {
    const cases = new Set([character, character.toLowerCase(), character.toUpperCase()]);
    return `[${[...cases].filter((form) => [...form].length === 1).join('')}]`;
  });
}

/** Of the schedule with this id, or else of the latest with this name. */
export function findLineage({ ledger }: Core, idOrName: string): string | undefined {
  const sql = 'SELECT lineage_id FROM definitions WHERE id = ? OR name = ? ORDER BY id = ? DESC, seq DESC LIMIT 1';
  return ledger.get<{ lineage_id: string }>(sql, idOrName, idOrName, idOrName)?.lineage_id;
}

function requireLineage(core: Core, idOrName: string): string {
  const lineage = findLineage(core, idOrName);
  if (lineage === undefined) {
    throw unknownSchedule(core, idOrName);
  }
  return lineage;
}
