import type { Command } from 'commander';
import { printable } from '../../base/printable.js';
import { action } from '../context.js';

export function addNotify(program: Command): void {
  program
    .command('notify')
    .description('Notifications of inbox items')
    .command('test')
    .description('Have the daemon run notify.command once, with a made-up item')
    .action(
      action(async (cli) => {
        const reply = await cli.query('notify.test', {});
        cli.print(reply, ({ notification }) => printable(notification.message));
        process.exitCode = reply.notification.delivered ? 0 : 1;
      }),
    );
}
