import type Database from 'better-sqlite3';
import { shellQuote } from '../../base/shell-words.js';
import type { Settings } from '../../core/settings/schema.js';
import { readSettings } from '../../core/settings/settings-file.js';
import { isResolvable, settingChanges } from '../../drafts/scope.js';
import type { Scope } from '../../protocol/records.js';
import type { Problem } from './problems.js';

/** A schedule for one time that has passed has no run left to block. */
const selectScopes = `
  SELECT id, name,
         json_extract(template, '$.binding.executor', '$.binding.connector', '$.binding.agent', '$.binding.policy') AS scope
  FROM definitions
  WHERE (status = 'active' OR status = 'paused' AND :withPaused) AND json_valid(template)
    AND NOT (status = 'active' AND next_slot IS NULL AND iif(json_valid(schedule), schedule ->> 'kind', '') IS 'once')
  ORDER BY name`;

const changesNamed = 3;

/** The schedules that are bound to settings which have changed since, so that their next run is certain to block. */
export function outdatedSchedules(database: Database.Database, settings: Settings, withPaused = false): Problem[] {
  const rows = database
    .prepare<object, { id: string; name: string; scope: string }>(selectScopes)
    .all({ withPaused: Number(withPaused) });
  // Many schedules share few scopes.
  const judged = new Map([...new Set(rows.map(({ scope }) => scope))].map((text) => [text, judge(text, settings)]));
  return rows.flatMap(({ id, name, scope }) => {
    const verdict = judged.get(scope);
    if (!verdict) {
      return [];
    }
    const replace = `sal schedules replace ${name.startsWith('-') ? id : shellQuote(name)}`;
    return {
      kind: 'scope_changed',
      schedule: name,
      message: `The next run of the schedule ${JSON.stringify(name)} will block as scope_changed: ${verdict.cause}`,
      remedy: verdict.mayRebind
        ? `Undo the change, or rebind it with \`${replace}\`.`
        : `Put that back, or give it another plan with \`${replace} PLAN\`.`,
    };
  });
}

function judge(text: string, settings: Settings): { cause: string; mayRebind: boolean } | undefined {
  const [executor, connector, agent, policy] = JSON.parse(text);
  const scope: Scope = { executor, connector, agent, policy };
  // A template without an executor is damaged, which is told elsewhere.
  const changes = executor ? settingChanges(scope, settings) : [];
  const more = changes.length > changesNamed ? [`${changes.length - changesNamed} more changed.`] : [];
  const cause = [...changes.slice(0, changesNamed), ...more].join(' ');
  return changes.length > 0 ? { cause, mayRebind: isResolvable(scope, settings) } : undefined;
}

/** For a reader outside the daemon. An invalid file blocks nothing, because the daemon keeps the last valid settings. */
export function outdatedByFile(database: Database.Database, path: string): Problem[] {
  let settings: Settings;
  try {
    settings = readSettings(path);
  } catch {
    return [];
  }
  return outdatedSchedules(database, settings);
}
