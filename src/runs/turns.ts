import type { Core } from '../core/core.js';
import type { AgentUsage, UsageBasis } from '../protocol/records.js';
import { rounded } from './agent-limits.js';

export interface Turn {
  seq: number;
  task_id: string;
  attempt_id: string;
  step_key: string;
  /** The agent's own id for the conversation, and the running cost that it last reported for it. */
  agent_session: string;
  session_cost_usd: number;
  tokens: number;
  tokens_basis: UsageBasis;
  cost_usd: number;
  cost_usd_basis: UsageBasis;
  /** Tokens read from the provider's cache, and how many of those `tokens` includes. */
  cache_reads: number;
  charged_reads: number;
  model: string | null;
  /** The model that the conversation began with. */
  default_model: string | null;
  /** The agent's last message. Null unless the turn ended. */
  reply: string | null;
  started_at: number;
}

/** What a turn costs. One that the provider refused before any work is no request. */
export type TurnCharge = Omit<
  Turn,
  'seq' | 'task_id' | 'attempt_id' | 'step_key' | 'agent_session' | 'session_cost_usd' | 'default_model' | 'reply'
> & { requests: number };

export function insertTurn({ ledger }: Core, turn: Omit<Turn, 'seq'>): Turn {
  ledger.run(
    `INSERT INTO agent_turns (task_id, attempt_id, step_key, agent_session, session_cost_usd,
                              tokens, tokens_basis, cost_usd, cost_usd_basis, model, default_model, reply, started_at)
     VALUES (:task_id, :attempt_id, :step_key, :agent_session, :session_cost_usd,
             :tokens, :tokens_basis, :cost_usd, :cost_usd_basis, :model, :default_model, :reply, :started_at)`,
    turn,
  );
  return { ...turn, seq: ledger.get<{ seq: number }>('SELECT last_insert_rowid() AS seq')?.seq ?? 0 };
}

export function updateTurn({ ledger }: Core, turn: Turn): void {
  ledger.run(
    `UPDATE agent_turns
     SET session_cost_usd = :session_cost_usd, tokens = :tokens, tokens_basis = :tokens_basis,
         cost_usd = :cost_usd, cost_usd_basis = :cost_usd_basis, cache_reads = :cache_reads,
         charged_reads = :charged_reads, model = :model, reply = :reply
     WHERE seq = :seq`,
    turn,
  );
}

/** The task's last turn, or that of one of its steps. */
export function lastTurn({ ledger }: Core, taskId: string, stepKey?: string): Turn | undefined {
  const sql = 'SELECT * FROM agent_turns WHERE task_id = ? AND step_key = coalesce(?, step_key) ORDER BY seq DESC';
  return ledger.get<Turn>(sql, taskId, stepKey ?? null);
}

/** The last thing that the task's agent said at the end of a turn. */
export function lastAnswer({ ledger }: Core, taskId: string | null): string | null {
  const sql = `SELECT reply FROM agent_turns WHERE task_id = ? AND reply <> '' ORDER BY seq DESC`;
  return ledger.get<{ reply: string }>(sql, taskId)?.reply ?? null;
}

export function usageOf({ ledger }: Core, taskId: string): AgentUsage {
  const byBasis = (column: 'tokens' | 'cost_usd') => {
    const sql = `SELECT ${column}_basis AS basis, sum(${column}) AS amount
                 FROM agent_turns WHERE task_id = ? GROUP BY basis`;
    const sums = ledger.all<{ basis: UsageBasis; amount: number }>(sql, taskId);
    const found = Object.fromEntries(sums.map(({ basis, amount }) => [basis, rounded(amount)]));
    return { reported: 0, estimated: 0, unknown: 0, ...found };
  };
  const byModel = ledger.all<{ model: string | null; reads: number }>(
    `SELECT model, sum(cache_reads) AS reads FROM agent_turns
     WHERE task_id = ? AND (reply IS NOT NULL OR tokens > 0) GROUP BY model ORDER BY max(seq)`,
    taskId,
  );
  return {
    tokens: byBasis('tokens'),
    cost_usd: byBasis('cost_usd'),
    cache_reads: byModel.reduce((sum, { reads }) => sum + reads, 0),
    models: byModel.flatMap(({ model }) => model ?? []),
  };
}
