import type { Command } from 'commander';
import { printableLines } from '../../base/printable.js';
import { fields, formatTime, nextCommands, sections } from '../../display/format.js';
import type { InboxItem } from '../../protocol/inbox.js';
import { action } from '../context.js';
import { mutating, paged, wholeNumber } from '../options.js';

export function addInbox(program: Command): void {
  const inbox = program.command('inbox').description('What needs a person, and routine results, from all sessions');

  paged(inbox, 'list')
    .description('List open items, those that need you first')
    .option('--all', 'include acknowledged and resolved items')
    .option('--session <id>', 'only those of one session')
    .action(
      action(async (cli, { offset, all, session }: { offset?: number; all?: boolean; session?: string }) => {
        if (session !== undefined) {
          // A wrong id is an error, and not an empty inbox.
          await cli.query('sessions.inspect', { session_id: session });
        }
        const page = await cli.query('inbox.list', { offset, all, session_id: session });
        cli.printPage(page, 'The inbox is empty.', ['ITEM', 'REVISION', 'STATE', 'RAISED', 'WHAT'], (item) => [
          item.id,
          item.revision,
          item.needs_action && item.state === 'open' ? { text: 'needs you', colour: 'yellow' } : item.state,
          formatTime(item.raised_at),
          item.title,
        ]);
      }),
    );

  inbox
    .command('inspect <item>')
    .description('Show what happened, and the commands that would settle it')
    .action(
      action(async (cli, item_id: string) => cli.print(await cli.query('inbox.inspect', { item_id }), describeItem)),
    );

  mutating(inbox, 'ack <item>')
    .description('Mark an item as seen. It approves, retries and settles nothing')
    .requiredOption('--revision <n>', 'the revision of the item that you reviewed', wholeNumber)
    .action(
      action(async (cli, item_id: string, { revision }: { revision: number }) => {
        cli.print(await cli.mutate('inbox.ack', { item_id, revision }), describeItem);
      }),
    );
}

function describeItem({ item }: { item: InboxItem }): string {
  const acknowledge = item.state === 'open' ? [`sal inbox ack ${item.id} --revision ${item.revision}`] : [];
  return sections(
    fields({
      Item: item.id,
      What: item.title,
      State: item.state,
      Revision: item.revision,
      Raised: formatTime(item.raised_at),
      Occurrence: item.occurrence_id,
      Schedule: item.definition_id,
      Session: item.session_id,
      Host: item.host,
      Step: item.step,
      Check: item.check,
      'Exit code': item.exit_code,
    }),
    printableLines(item.detail),
    item.output && printableLines(item.output).replace(/^/gm, '  '),
    item.state !== 'resolved' && nextCommands([...item.commands, ...acknowledge]),
  );
}
