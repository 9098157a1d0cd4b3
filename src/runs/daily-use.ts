import { localTime } from '../base/local-time.js';
import type { Core } from '../core/core.js';
import type { Amounts } from './agent-limits.js';

/** More than one, so that setting the clock back doesn't open a spent day again. */
const keptMs = 7 * 86_400_000;

/** The calendar day in the host's time zone. */
function dayOf(at: number): string {
  return localTime(at).slice(0, 10);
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
