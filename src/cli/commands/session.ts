import type { Command } from 'commander';
import { fields, formatTime, nextCommands, sections } from '../../display/format.js';
import type { Session } from '../../protocol/records.js';
import { action } from '../context.js';
import { mutating, paged } from '../options.js';
import { sourceOf } from '../plan-input.js';

export function addSession(program: Command): void {
  const session = program.command('session').description('One source directory and its task');

  mutating(session, 'create')
    .description('Create a session')
    .option('--cwd <dir>', 'its source directory (default: the current one)')
    .action(
      action(async (cli, options: { cwd?: string }) => {
        cli.print(await cli.mutate('sessions.create', { cwd: sourceOf(options) }), describeSession);
      }),
    );

  session
    .command('inspect <session>')
    .description('Show a session')
    .action(
      action(async (cli, session_id: string) => {
        cli.print(await cli.query('sessions.inspect', { session_id }), describeSession);
      }),
    );

  paged(session, 'list')
    .description('List sessions, newest first')
    .action(
      action(async (cli, { offset }: { offset?: number }) => {
        const page = await cli.query('sessions.list', { offset });
        cli.printPage(page, 'There are no sessions.', ['SESSION', 'TASK', 'CREATED', 'DIRECTORY'], (item) => [
          item.id,
          item.task_id,
          formatTime(item.created_at),
          item.cwd,
        ]);
      }),
    );
}

function describeSession({ session: { id, cwd, task_id, controlled } }: { session: Session }): string {
  return sections(
    fields({ Session: id, Directory: cwd, Task: task_id, Control: controlled ? 'held by a client' : 'free' }),
    !task_id && nextCommands([`sal tasks create ${id} --plan FILE`]),
  );
}
