import type { Core } from '../../core/core.js';
import type { Handlers } from '../../core/handlers.js';
import { readPage } from '../../core/pages.js';
import { type UsageRow, type UsageSum, usageGroups, type usageMethods } from '../../protocol/usage.js';
import { rounded } from '../agent-limits.js';
import { firstOfDays } from '../daily-use.js';

type Sums = Record<'turns' | 'all_tokens' | 'estimated' | 'unknown' | 'all_usd' | 'unknown_usd' | 'reads', number>;

const sums = `total(requests) AS turns, total(tokens - charged_reads) AS all_tokens, total(estimated_tokens) AS estimated,
              total(unknown_tokens) AS unknown, total(cost_usd) AS all_usd, total(unknown_cost_usd) AS unknown_usd,
              total(cache_reads) AS reads
              FROM daily_use WHERE day >= ? AND schedule IS coalesce(?, schedule) AND requests > 0`;

export function usageHandlers(core: Core): Handlers<typeof usageMethods> {
  return {
    'usage.list'({ offset, by, days, schedule = null }) {
      const parameters = [firstOfDays(days, core.clock.now()), schedule];
      const columns = usageGroups.map((group) => `${by.includes(group) ? `nullif(${group}, '')` : 'NULL'} AS ${group}`);
      const sql = `SELECT ${columns.join(', ')}, ${sums} GROUP BY 1, 2, 3 ORDER BY 1 DESC, 2, 3`;
      const toRow = ({ day, schedule, model, ...row }: Sums & Omit<UsageRow, keyof UsageSum>) => ({
        day,
        schedule,
        model,
        ...sumOf(row),
      });
      const page = readPage(core.ledger, { sql, parameters, offset }, toRow);
      return { ...page, total: sumOf(core.ledger.get(`SELECT ${sums}`, ...parameters) as Sums) };
    },
  };
}

function sumOf({ turns, all_tokens, estimated, unknown, all_usd, unknown_usd, reads }: Sums): UsageSum {
  return {
    turns,
    tokens: { reported: all_tokens - estimated - unknown, estimated, unknown },
    cache_reads: reads,
    cost_usd: { reported: rounded(all_usd - unknown_usd), estimated: 0, unknown: rounded(unknown_usd) },
  };
}
