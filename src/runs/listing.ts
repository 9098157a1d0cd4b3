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

/** Newest first. The filter's directory must be a real path. */
export function listRuns(
  core: Core,
  { offset = 0, limit = limits.pageItems, ...filter }: RunFilter & { offset?: number; limit?: number },
): Page<ListedRun> {
  const conditions = conditionsOf(core, filter);
  const sql = `SELECT ${occurrenceColumns}, ${directory} AS cwd
               FROM occurrences ${filter.unresolved ? 'INDEXED BY occurrences_unresolved' : ''}
               WHERE ${conditions.map(([condition]) => condition).join(' AND ') || 'TRUE'}
               ORDER BY seq DESC`;
  const parameters = conditions.flatMap(([, ...values]) => values);
  return readPage(core.ledger, { sql, parameters, offset, limit }, (row: OccurrenceRow & { cwd: string }) => ({
    ...toOccurrence(row),
    cwd: row.cwd,
  }));
}

/** The cheap ones come first, because SQLite tries them in order. */
function conditionsOf(core: Core, { unresolved, states, schedule, cwd, since, until, search }: RunFilter) {
  const conditions: (Condition | false)[] = [
    unresolved === true && ['resolved_at IS NULL'],
    schedule !== undefined && [ofLineage, requireLineage(core, schedule)],
    states !== undefined && ['state IN (SELECT value FROM json_each(?))', JSON.stringify(states)],
    since !== undefined && ['coalesce(started_at, created_at) >= ?', since],
    until !== undefined && ['coalesce(started_at, created_at) < ?', until],
    cwd !== undefined && [`instr(${directory} || '/', ?) = 1`, cwd.replace(/\/?$/, '/')],
    search !== undefined && [`${searchedText} GLOB ?`, `*${caselessGlob(search)}*`],
  ];
  return conditions.filter((condition) => condition !== false);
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
