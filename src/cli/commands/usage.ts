import type { Command } from 'commander';
import { type Cell, sections, table } from '../../display/format.js';
import { spellCost, spellCount } from '../../display/usage.js';
import type { UsageRow, UsageSum } from '../../protocol/usage.js';
import { action } from '../context.js';
import { ensureDaemon } from '../ensure-daemon.js';
import { paged, usageError, wholeNumber } from '../options.js';

type Group = Exclude<keyof UsageRow, keyof UsageSum>;

const groups: Group[] = ['day', 'schedule', 'model'];

export function addUsage(program: Command): void {
  paged(program, 'usage')
    .description("Sum agents' turns, tokens and cost by day, schedule and model")
    .option('--by <groups>', 'split the sums only by these, such as schedule or day,model', groupsIn)
    .option('--days <n>', 'how many calendar days to go back, up to 400 (default: 30)', wholeNumber)
    .option('--schedule <name>', 'only the runs of this schedule')
    .action(
      action(async (cli, options: { by?: Group[]; days?: number; schedule?: string; offset?: number }) => {
        const { by = groups, days = 30, schedule, offset } = options;
        await ensureDaemon(cli);
        cli.print(await cli.query('usage.list', { by, days, schedule, offset }), ({ items, total, next_offset }) => {
          const headings = [...by.map((group) => group.toUpperCase()), 'TURNS', 'TOKENS', 'CACHE READS', 'COST'];
          const rows = items.map((row) => [...by.map((group) => row[group]), ...amounts(row)]);
          const totals = [...by.map((_, index) => (index === 0 ? 'total' : '')), ...amounts(total)];
          return total.turns === 0
            ? `No agent has taken a turn${schedule ? ' for that schedule' : ''} in ${days === 1 ? 'the last day' : `${days} days`}.`
            : sections(
                table(headings, [...rows, totals]),
                total.tokens.estimated > 0 && '~ is partly estimated from the size of the context.',
                total.tokens.unknown + total.cost_usd.unknown > 0 &&
                  '? was reserved for turns with no report. What they really used is unknown.',
                next_offset !== null && `For more, add --offset ${next_offset}.`,
              );
        });
      }),
    );
}

function groupsIn(text: string): Group[] {
  const names = text.split(',').map((name) => name.trim());
  const known = groups.filter((group) => names.includes(group));
  if (known.length < new Set(names).size) {
    throw usageError(`--by takes any of ${groups.join(', ')}, with commas between them.`);
  }
  return known;
}

function amounts({ turns, tokens, cache_reads, cost_usd }: UsageSum): Cell[] {
  return [spellCount(turns), marked(tokens, spellCount), spellCount(cache_reads), marked(cost_usd, spellCost)];
}

function marked({ reported, estimated, unknown }: UsageSum['tokens'], spell: (amount: number) => string): string {
  const known = `${estimated > 0 ? '~' : ''}${spell(reported + estimated)}`;
  return unknown > 0 ? `${known} + ${spell(unknown)}?` : known;
}
