import type { Core } from '../../core/core.js';
import type { Payer } from '../../execute/agent-step/turn.js';
import type { AgentRoute } from '../../protocol/agent-settings.js';
import type { Drain, Entry } from '../../protocol/queue.js';
import { agentLimitSpent, remaining, turnsSpent } from '../../runs/agent-limits.js';
import { drainSpender } from '../../runs/daily-use.js';
import { Halt } from '../../runs/halt.js';
import { getDrain } from './drain-records.js';

/** An agent that is still starting counts as having reserved its turn, or entries would be claimed only to fail. */
export function spentLimit({ ledger }: Core, { id, limits, charges }: Drain, route: AgentRoute): string | undefined {
  const sql = `SELECT 1 FROM queue_entries WHERE state = 'running' AND drain_id = ? AND mode <> 'local' AND usage IS NULL`;
  const starting = ledger.all(sql, id).length;
  const promised = {
    requests: charges.requests + starting,
    tokens: charges.tokens + starting * route.turnTokens,
    cost_usd: charges.cost_usd + starting * route.turnCostUsd,
  };
  return turnsSpent(limits, promised, 'drain')?.message;
}

/** An entry's turn is held against the limits of its drain. */
export function entryPayer(core: Core, { id, drain_id }: Entry): Payer {
  const budget = () =>
    drain_id === null ? { limits: {}, charges: { requests: 0, tokens: 0, cost_usd: 0 } } : getDrain(core, drain_id);
  const begunBy = core.ledger.get<{ run: string | null }>(
    `SELECT terms ->> 'run' AS run FROM queue_drains WHERE id = ?`,
    drain_id,
  );
  const charge = `UPDATE queue_drains
                  SET requests = requests + :requests, tokens = tokens + :tokens, cost_usd = cost_usd + :cost_usd
                  WHERE id = :drain_id`;
  return {
    spender: drainSpender(core, begunBy?.run ?? null),
    keepsLastAnswer: true,
    room: () => remaining(budget().limits, budget().charges),
    limitHalt(name, _at, uncharged = 0) {
      const { limits, charges } = budget();
      return Halt.for('limit', agentLimitSpent(name, limits, { [name]: charges[name] + uncharged }, 'drain').message);
    },
    newRecord: () => (turn, added) => {
      const usage = JSON.stringify(turn, [
        'tokens',
        'tokens_basis',
        'cost_usd',
        'cost_usd_basis',
        'cache_reads',
        'model',
      ]);
      core.ledger.run('UPDATE queue_entries SET usage = ? WHERE id = ?', usage, id);
      core.ledger.run(charge, { ...added, drain_id });
    },
  };
}
