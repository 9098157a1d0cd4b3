import { localTime } from '../base/local-time.js';
import type { Core } from '../core/core.js';
import type { Occurrence } from '../protocol/records.js';
import type { Amounts } from './agent-limits.js';

/** More than one, so that setting the clock back doesn't open a spent day again. */
const keptMs = 7 * 86_400_000;

/** The calendar day in the host's time zone. */
function dayOf(at: number): string {
  return localTime(at).slice(0, 10);
}

/** Whose daily cap a run counts against. A successor carries on the day's use of the schedule that it replaced. */
export function capScope({ ledger }: Core, { id, definition_id }: Pick<Occurrence, 'id' | 'definition_id'>): string {
  const sql = 'SELECT lineage_id FROM definitions WHERE id = ?';
  return ledger.get<{ lineage_id: string }>(sql, definition_id)?.lineage_id ?? id;
}

export function dailyUse({ ledger }: Core, scope: string, at: number): Partial<Amounts> {
  const sql = 'SELECT requests, tokens, cost_usd FROM daily_use WHERE day = ? AND scope = ?';
  return ledger.get<Amounts>(sql, dayOf(at), scope) ?? {};
}

export function addDailyUse({ ledger }: Core, scope: string, at: number, amounts: Amounts): void {
  ledger.run('DELETE FROM daily_use WHERE day < ?', dayOf(at - keptMs));
  ledger.run(
    `INSERT INTO daily_use (day, scope, requests, tokens, cost_usd)
     VALUES (:day, :scope, :requests, :tokens, :cost_usd)
     ON CONFLICT DO UPDATE
     SET requests = requests + :requests, tokens = tokens + :tokens, cost_usd = cost_usd + :cost_usd`,
    { ...amounts, day: dayOf(at), scope },
  );
}
