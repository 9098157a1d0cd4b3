import { type Command, InvalidArgumentError } from 'commander';
import { action } from '../context.js';
import { repeated, wholeNumber } from '../options.js';
import { type InProject, inProject } from '../project-option.js';

interface WebOptions extends InProject {
  port?: number;
  open: boolean;
  host?: string[];
  remoteBin?: string[];
  remoteState?: string[];
}

function portNumber(text: string): number {
  if (wholeNumber(text) > 65_535) {
    throw new InvalidArgumentError('It must be at most 65535.');
  }
  return Number(text);
}

export function addWeb(program: Command): void {
  inProject(program.command('web'))
    .description('Open the web page. It is served on loopback until Ctrl-C')
    .option('--port <n>', 'the port, or 0 for any (default: 7257 if it is free)', portNumber)
    .option('--no-open', 'only print the address')
    .option('--host <ssh-host>', 'show this host too, over SSH (repeatable)', repeated)
    .option('--remote-bin <[host=]path>', 'the path of sal on that host, or on all (default: sal)', repeated)
    .option('--remote-state <[host=]dir>', 'the state directory on that host, or on all', repeated)
    .action(
      action(async (cli, { port, open, cwd, ...named }: WebOptions) => {
        const { openInBrowser, remotesNamed, serveWeb } = await import('../../web/serve.js');
        const url = await serveWeb({ state: cli.ownPaths.state, remotes: remotesNamed(named), project: cwd, port });
        cli.print({ web: { url } }, () => url);
        if (!cli.json) {
          cli.note('Whoever has this address can run commands as you, from this machine. Ctrl-C stops serving.');
          if (open) {
            openInBrowser(url);
          }
        }
      }),
    );
}
