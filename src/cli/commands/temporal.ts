import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Command, Option } from 'commander';
import { SalError } from '../../base/errors.js';
import { packageRoot } from '../../base/installation.js';
import { printable } from '../../base/printable.js';
import { shellQuote } from '../../base/shell-words.js';
import type { Joined, WorkerFlags } from '../../temporal/worker.js';
import { action } from '../context.js';
import { ensureDaemon } from '../ensure-daemon.js';

export function addTemporal(program: Command): void {
  program
    .command('temporal')
    .description('Spread runs over many hosts, through Temporal')
    .command('worker')
    .description('Join this host to a task queue. Whoever can start a workflow there can run commands here')
    .option('--address <host:port>', "Temporal's frontend (default: TEMPORAL_ADDRESS, or the profile's)")
    .option('--namespace <name>', "the namespace (default: TEMPORAL_NAMESPACE, the profile's, or `default`)")
    .option('--task-queue <name>', 'the queue that the hosts share', 'sal')
    .option('--cwd <dir>', 'run only in directories under this one (default: the current one)')
    .option('--profile <name>', "a profile of Temporal's configuration file")
    .option('--config-file <file>', "that file (default: TEMPORAL_CONFIG_FILE, or Temporal's own)")
    .option('--api-key <key>', 'an API key, which turns TLS on. TEMPORAL_API_KEY keeps it out of `ps`')
    .addOption(new Option('--tls [whether]', 'use TLS, as any of the options below does').choices(['true', 'false']))
    .option('--tls-cert-path <file>', "this host's certificate")
    .option('--tls-key-path <file>', 'its private key')
    .option('--tls-ca-path <file>', "the authority that signed the server's certificate")
    .option('--tls-server-name <name>', "the name to expect in the server's certificate")
    .action(
      action(async (cli, flags: WorkerFlags) => {
        requirePackages();
        const { serveTemporal } = await import('../../temporal/worker.js');
        await serveTemporal(flags, {
          paths: cli.ownPaths,
          client: cli.client,
          ensureDaemon: () => ensureDaemon(cli),
          note: (text) => cli.note(text),
          onJoined: (worker) => cli.print({ worker }, () => describe(worker)),
        }).finally(exitSoon);
      }),
    );
}

/** After a failure, what is left of Temporal's workers and its connection would keep the process alive, and deaf to signals. */
function exitSoon(): void {
  setTimeout(() => process.exit(), 500).unref();
}

function describe({ host, task_queue, namespace, address, cwd }: Joined): string {
  return printable(`${host} serves the queue ${task_queue} of ${namespace} at ${address}, under ${cwd}.`);
}

function requirePackages(): void {
  const manifest = join(packageRoot, 'package.json');
  const { resolve } = process.getBuiltinModule('node:module').createRequire(manifest);
  const peers: Record<string, string> = JSON.parse(readFileSync(manifest, 'utf8')).peerDependencies;
  const wanted = Object.entries(peers).filter(([name]) => name.startsWith('@temporalio/'));
  try {
    for (const [name] of wanted) {
      resolve(name);
    }
  } catch {
    const packages = wanted.map(([name, range]) => shellQuote(`${name}@${range}`)).join(' ');
    throw new SalError(
      'not_found',
      "The worker needs Temporal's packages, which are not installed with sal.",
      `Add them beside it:\n  npm install --global ${packages}\nLeave out --global where sal-host is a project's dependency.\n` +
        "An offline bundle or a pinned release can't take them: run the worker from an npm installation, with the same --state.",
    );
  }
}
