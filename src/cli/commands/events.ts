import type { Command } from 'commander';
import { printable } from '../../base/printable.js';
import { followEvents } from '../../client/follow.js';
import { eventRow } from '../../display/runs.js';
import type { LedgerEvent } from '../../protocol/records.js';
import { action, type Context } from '../context.js';
import { requireDaemonInSight } from '../ensure-daemon.js';
import { wholeNumber } from '../options.js';

export function addEvents(program: Command): void {
  program
    .command('events')
    .description('Print the latest events, oldest first, one a line')
    .option('-f, --follow', 'go on printing them as they happen')
    .option('--after <seq>', 'print every event after this one', wholeNumber)
    .action(
      action(async (cli, { follow, after }: { follow?: boolean; after?: number }) => {
        await requireDaemonInSight(cli);
        for await (const event of follow ? followEvents(cli.client, { after }) : pastEvents(cli, after)) {
          cli.print(event, () =>
            printable(
              eventRow(event)
                .map((cell) => cell ?? '-')
                .join('  '),
            ),
          );
        }
      }),
    );
}

async function* pastEvents(cli: Context, after?: number): AsyncGenerator<LedgerEvent> {
  let page = await cli.query('events.read', { after });
  yield* page.items;
  while (after !== undefined && page.items.length > 0) {
    page = await cli.query('events.read', { after: page.cursor });
    yield* page.items;
  }
}
