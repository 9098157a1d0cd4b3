import type { Command } from 'commander';
import { action } from '../context.js';
import { ensureDaemon } from '../ensure-daemon.js';

export function addAcp(program: Command): void {
  program
    .command('acp')
    .description('Serve an editor. It speaks the Agent Client Protocol on standard input and output')
    .action(
      action(async (cli) => {
        const { serveEditor } = await import('../../acp/serve.js');
        await serveEditor({ client: cli.client, state: cli.paths.state, ensureDaemon: () => ensureDaemon(cli) });
      }),
    );
}
