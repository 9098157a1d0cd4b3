import { type Command, Option } from 'commander';
import { printableLines } from '../../base/printable.js';
import { formatCount } from '../../base/quantities.js';
import { fields, formatTime, nextCommands, sections } from '../../display/format.js';
import { describeAnswer } from '../../display/usage.js';
import type { InboxItem } from '../../protocol/inbox.js';
import type { Result } from '../../protocol/methods.js';
import { action } from '../context.js';
import { mutating, paged, usageError, wholeNumber } from '../options.js';

export function addInbox(program: Command): void {
  const inbox = program.command('inbox').description('What needs a person, and routine results, from all sessions');

  // A misspelt command would otherwise be reported as an argument of the default one.
  inbox.hook('preSubcommand', ({ args: [word] }, chosen) => {
    if (word !== undefined && !word.startsWith('-') && word !== chosen.name()) {
      throw usageError(`unknown command '${word}'`, 'Add --help to see the usage.');
    }
  });

  paged(inbox, 'list', { isDefault: true })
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

  mutating(inbox, 'ack [item]')
    .description('Mark an item as seen. It approves, retries and settles nothing')
    .option('--revision <n>', 'the revision of the item that you reviewed (required with an item)', wholeNumber)
    .addOption(new Option('--all', 'mark every open item').conflicts('revision'))
    .action(
      action(async (cli, item_id: string | undefined, { revision, all }: { revision?: number; all?: boolean }) => {
        if (all && item_id === undefined) {
          cli.print(await cli.mutate('inbox.ack_all', {}), describeAllSeen);
        } else if (item_id !== undefined && revision !== undefined) {
          cli.print(await cli.mutate('inbox.ack', { item_id, revision }), describeItem);
        } else {
          throw usageError('Give an item with its --revision, or else --all.', '`sal inbox list` shows both.');
        }
      }),
    );
}

function describeAllSeen({ acknowledged, needed_action, passed_over }: Result<'inbox.ack_all'>): string {
  return [
    `Marked ${formatCount(acknowledged, 'item')} as seen.`,
    needed_action > 0 && `${needed_action} needed you, and that is not settled: see \`sal inbox list --all\`.`,
    passed_over > 0 && `Another client controls ${passed_over} more. Add --takeover to mark those too.`,
  ]
    .filter(Boolean)
    .join('\n');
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
    describeAnswer(item.answer),
    item.state !== 'resolved' && nextCommands([...item.commands, ...acknowledge]),
  );
}
