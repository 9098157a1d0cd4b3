import type { Command } from 'commander';
import { action } from '../context.js';

export function addHost(program: Command): void {
  const host = program.command('host').description('The daemon as a service of this host');

  host
    .command('run')
    .description('Supervise the daemon in the foreground')
    .action(
      action(async (cli) => {
        const { supervise } = await import('../../supervisor/supervise.js');
        await supervise(cli.paths, { onLog: (text) => cli.note(text.trimEnd()) });
      }),
    );
}
