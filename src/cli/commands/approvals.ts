import type { Command } from 'commander';
import { printableLines } from '../../base/printable.js';
import { allowOptions } from '../../base/shell-words.js';
import { fields, formatTime, nextCommands, sections } from '../../display/format.js';
import type { Approval } from '../../protocol/approvals.js';
import { action } from '../context.js';
import { mutating, paged } from '../options.js';

export function addApprovals(program: Command): void {
  const approvals = program.command('approvals').description('What agents and connectors ask permission to do');

  paged(approvals, 'list')
    .description('List the approvals that wait for an answer')
    .option('--all', 'add those that were answered, expired or are void')
    .action(
      action(async (cli, { offset, all }: { offset?: number; all?: boolean }) => {
        const page = await cli.query('approvals.list', { offset, all });
        const headings = ['APPROVAL', 'STATE', 'OCCURRENCE', 'EXPIRES', 'OPERATION'];
        cli.printPage(page, 'Nothing waits for an approval.', headings, (approval) => [
          approval.id,
          approval.state,
          approval.occurrence_id,
          expiryOf(approval),
          approval.summary,
        ]);
      }),
    );

  approvals
    .command('inspect <approval>')
    .description('Show the whole operation')
    .action(
      action(async (cli, approval_id: string) =>
        cli.print(await cli.query('approvals.inspect', { approval_id }), describe),
      ),
    );

  const answers = [
    ['approve', 'Allow this one operation, once'],
    ['deny', 'Refuse the operation'],
  ] as const;
  for (const [verb, description] of answers) {
    mutating(approvals, `${verb} <approval>`)
      .description(description)
      .action(
        action(async (cli, approval_id: string) =>
          cli.print(await cli.mutate(`approvals.${verb}`, { approval_id }), describe),
        ),
      );
  }
}

function expiryOf({ state, expires_at }: Approval): string | null {
  return state === 'pending' && expires_at ? formatTime(expires_at) : null;
}

function describe({ approval }: { approval: Approval }): string {
  const { id, state, occurrence_id, operation } = approval;
  const isPending = state === 'pending';
  return sections(
    fields({
      Approval: id,
      State: state,
      Occurrence: occurrence_id,
      Expires: expiryOf(approval),
      Kind: operation.kind,
      Title: operation.title,
      Command: operation.command,
      Paths: operation.paths.join(', ') || null,
      'Covered by': allowOptions(approval.allow ?? []) || null,
    }),
    isPending && operation.input !== undefined && printableLines(JSON.stringify(operation.input, null, 2)),
    nextCommands(
      isPending ? [`sal approvals approve ${id}`, `sal approvals deny ${id}`] : [`sal logs ${occurrence_id} -f`],
    ),
  );
}
