// What agents have used, summed by day. It is kept apart from the turns, so that pruning a run takes nothing from it.

import { localTime } from '../base/local-time.js';
import type { Core } from '../core/core.js';
import type { Occurrence } from '../protocol/records.js';
import type { Amounts } from './agent-limits.js';
import type { TurnCharge } from './turns.js';

const keptMs = 400 * 86_400_000;

/** Whose use a turn is. */
export interface Spender {
  /** What a daily cap is held against. */
  scope: string;
  schedule: string | null;
}

/** The calendar day in the host's time zone. */
export function dayOf(at: number): string {
  return localTime(at).slice(0, 10);
}

/** The first of the last `days` calendar days. Counted by date, because a day on which the clocks change is no 24 hours. */
export function firstOfDays(days: number, now: number): string {
  return new Date(Date.parse(dayOf(now)) - (days - 1) * 86_400_000).toISOString().slice(0, 10);
}

/**
 * A successor carries on the use of the schedule that it replaced. Single runs are summed together, unless capped. A reply
 * to a schedule's run is shown under that schedule, and takes nothing from its cap.
 */
export function spenderOf(core: Core, run: Pick<Occurrence, 'id' | 'definition_id'>, isCapped: boolean): Spender {
  const origin = scheduleOf(core, run.id);
  if (origin && run.definition_id !== null) {
    return origin;
  }
  return { scope: isCapped ? run.id : origin ? `replies:${origin.scope}` : '', schedule: origin?.schedule ?? null };
}

/** A drain that a schedule's run has begun is shown under that schedule, and takes nothing from its cap. */
export function drainSpender(core: Core, runId: string | null): Spender {
  const origin = runId === null ? undefined : scheduleOf(core, runId);
  return { scope: origin ? `drains:${origin.scope}` : '', schedule: origin?.schedule ?? null };
}

function scheduleOf({ ledger }: Core, runId: string): Spender | undefined {
  return ledger.get<Spender>(
    `WITH RECURSIVE chain (id) AS (SELECT ? UNION SELECT reply_to FROM occurrences JOIN chain USING (id))
     SELECT lineage_id AS scope, definitions.name AS schedule
     FROM chain JOIN occurrences USING (id) JOIN definitions ON definitions.id = definition_id`,
    runId,
  );
}

export function dailyUse({ ledger }: Core, { scope }: Spender, at: number): Partial<Amounts> {
  const sql = `SELECT total(requests) AS requests, total(tokens) AS tokens, total(cost_usd) AS cost_usd
               FROM daily_use WHERE day = ? AND scope = ?`;
  return ledger.get<Amounts>(sql, dayOf(at), scope) ?? {};
}

/** Inside a write: counts a turn as it stands now, in place of how it stood before. */
export function countUse(core: Core, spender: Spender, turn: TurnCharge, before?: TurnCharge): void {
  if (before) {
    addUse(core, spender, before, -1);
  } else {
    core.ledger.run('DELETE FROM daily_use WHERE day < ?', dayOf(turn.started_at - keptMs));
  }
  addUse(core, spender, turn, 1);
}

function addUse({ ledger }: Core, spender: Spender, turn: TurnCharge, sign: 1 | -1): void {
  ledger.run(
    `INSERT INTO daily_use (day, scope, model, schedule, requests, tokens, cost_usd,
                            estimated_tokens, unknown_tokens, unknown_cost_usd, cache_reads, charged_reads)
     VALUES (:day, :scope, coalesce(:model, ''), :schedule, :sign * :requests, :sign * :tokens, :sign * :cost_usd,
             iif(:tokens_basis = 'estimated', :sign * :tokens, 0), iif(:tokens_basis = 'unknown', :sign * :tokens, 0),
             iif(:cost_usd_basis = 'unknown', :sign * :cost_usd, 0), :sign * :cache_reads, :sign * :charged_reads)
     ON CONFLICT DO UPDATE
     SET requests = requests + excluded.requests, tokens = tokens + excluded.tokens,
         cost_usd = cost_usd + excluded.cost_usd, estimated_tokens = estimated_tokens + excluded.estimated_tokens,
         unknown_tokens = unknown_tokens + excluded.unknown_tokens,
         unknown_cost_usd = unknown_cost_usd + excluded.unknown_cost_usd,
         cache_reads = cache_reads + excluded.cache_reads, charged_reads = charged_reads + excluded.charged_reads`,
    { ...turn, ...spender, day: dayOf(turn.started_at), sign },
  );
}
