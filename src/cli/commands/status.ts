import type { Command } from 'commander';
import { printable } from '../../base/printable.js';
import { formatCount } from '../../base/quantities.js';
import { paint, sections, table } from '../../display/format.js';
import { describeRun, occurrenceHeadings, occurrenceRow } from '../../display/runs.js';
import { definitionHeadings, definitionRow } from '../../display/schedules.js';
import type { Overview } from '../../protocol/daemon.js';
import { action } from '../context.js';
import { commandPastLimit } from '../follow-run.js';

export function addStatus(program: Command): void {
  program
    .command('status [run]')
    .description('Show what is running, needs you or has ended, or one run')
    .action(
      action(async (cli, occurrence_id: string | undefined) => {
        if (occurrence_id === undefined) {
          cli.print(await cli.query('daemon.overview', {}), describeOverview);
        } else {
          const records = await cli.query('occurrences.inspect', { occurrence_id });
          const pastLimit = await commandPastLimit(cli, records);
          cli.print(records, () => describeRun(records, pastLimit));
        }
      }),
    );
}

function describeOverview({
  daemon,
  counts,
  unresolved,
  recent,
  upcoming = [],
  attention,
  warnings,
}: Overview): string {
  const readiness = daemon.ready
    ? paint('Ready', 'green')
    : paint(`Not ready: ${printable(daemon.reason ?? '')}`, 'red');
  const totals = Object.entries(counts).map(([state, count]) => `${count} ${state}`);
  const runs = [...unresolved, ...recent];
  return sections(
    `${readiness}. ${totals.join(', ') || 'Nothing is unresolved'}.`,
    warnings.map((warning) => `${paint('Warning:', 'yellow')} ${printable(warning)}`).join('\n'),
    runs.length > 0 ? table(occurrenceHeadings, runs.map(occurrenceRow)) : 'Nothing has run yet. Try `sal run -- ls`.',
    upcoming.length > 0 && table(definitionHeadings, upcoming.map(definitionRow)),
    attention > 0 && `${formatCount(attention, 'item needs', 'items need')} you: sal inbox list`,
  );
}
