import type { Command } from 'commander';
import { protocolVersion } from '../../base/installation.js';
import { statePaths } from '../../base/state-paths.js';
import { openSocket } from '../../client/socket.js';
import type { BridgeGreeting } from '../../client/ssh.js';
import { action } from '../context.js';
import { splitAtDashes, usageError } from '../options.js';
import { loadUi, sessionOption } from './ui.js';

interface RemoteOptions {
  remoteBin: string;
  session?: string;
}

export function addRemote(program: Command): void {
  program
    .command('remote <host> [args...]')
    .usage('HOST --remote-bin PATH [--state DIR] [--session ID] [-- ARGS…]')
    .description('Open the terminal UI, or run one command, over SSH. --state is that of the host')
    .requiredOption('--remote-bin <path>', 'the path of sal on that host')
    .option(...sessionOption)
    .action(
      action(async (cli, first: string, rest: string[], { remoteBin, session }: RemoteOptions) => {
        const { named, commandLine } = splitAtDashes([first, ...rest]);
        if (named.length !== 1) {
          throw usageError('Give one host, and any command after `--`.', 'For example: `HOST … -- jobs list`.');
        }
        if (session !== undefined && commandLine.length > 0) {
          throw usageError('--session is for the terminal UI, and has no effect on a command.');
        }
        const { remoteOf } = await import('../../client/ssh.js');
        const remote = remoteOf(first, remoteBin, program.opts().state);
        if (commandLine.length === 0) {
          await (await loadUi(cli)).openUi({ localState: statePaths().state, remote, session });
        } else {
          const { runRemotely } = await import('../remote-command.js');
          await runRemotely(cli, remote, [...(cli.json ? ['--json'] : []), ...commandLine]);
        }
      }),
    );

  program
    .command('bridge', { hidden: true })
    .description("Join standard input and output to the daemon's socket, for `sal remote`")
    .action(
      action(async (cli) => {
        const socket = await openSocket(cli.paths);
        cli.print<BridgeGreeting>({ protocol: protocolVersion }, JSON.stringify);
        process.stdin.pipe(socket).pipe(process.stdout);
        socket.once('close', () => process.stdin.destroy());
      }),
    );
}
