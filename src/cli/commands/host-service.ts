import type { Command } from 'commander';
import { exitCodes } from '../../base/errors.js';
import { printable, printableLines } from '../../base/printable.js';
import { statePaths } from '../../base/state-paths.js';
import { fields, formatTime, readinessCell } from '../../display/format.js';
import type { Installation } from '../../host/installation.js';
import type { SwitchOptions } from '../../host/lifecycle.js';
import type { HostStatus } from '../../host/status.js';
import { action, type Context } from '../context.js';
import { wholeNumber } from '../options.js';

type Handler = (cli: Context, installation: Installation, options: SwitchOptions) => Promise<void>;

const lifecycle = () => import('../../host/lifecycle.js');
const now = ['--now', 'interrupt running steps, which otherwise get the `stopGraceMs` setting to finish'] as const;
const noStart = ['--no-start', 'leave the service stopped'] as const;

/** The state directory, unless it was left to the default. */
export function namedState(host: Command): string | undefined {
  return host.optsWithGlobals().state || process.env.SAL_STATE || undefined;
}

export function addServiceCommands(host: Command): void {
  const add = (name: string, description: string, handler: Handler) =>
    host
      .command(name)
      .description(description)
      .option('--prefix <dir>', 'the installation (default: the one that serves the state directory)')
      .action(
        action(async (cli, options: { prefix?: string; start: boolean }) => {
          const { findInstallation } = await import('../../host/placement.js');
          const installation = findInstallation({ ...options, state: namedState(host) });
          await handler(cli, installation, { ...options, note: (text) => cli.note(text) });
        }),
      );

  add('status', 'Show the service and its releases. Exits 6 if the daemon is not ready', async (cli, installation) => {
    const { daemon } = await printStatus(cli, installation);
    process.exitCode = daemon.ready ? 0 : exitCodes.not_ready;
  });

  add('start', 'Start the service', async (cli, installation, options) => {
    const { exclusively, startService } = await lifecycle();
    await exclusively(installation, () => startService(installation, options));
    await printStatus(cli, installation);
  });

  add('stop', 'Stop the service, until it is started or the host boots', async (cli, installation, options) => {
    await (await lifecycle()).stopService(installation, options);
    await printStatus(cli, installation);
  }).option(...now);

  add('restart', 'Restart the service, on the staged release if there is one', async (cli, installation, options) => {
    await (await lifecycle()).restartService(installation, options);
    await printStatus(cli, installation);
  })
    .option(...now)
    .option(...noStart);

  add('rollback', 'Return to the previous release, with its backup if the schema has changed', rollBack)
    .option(...now)
    .option(...noStart)
    .option('--yes', "don't ask before a backup is restored");

  add('uninstall', 'Remove the service and its releases, and keep the state', async (cli, installation, options) => {
    const { uninstall } = await import('../../host/install.js');
    await uninstall(installation, options);
    cli.print({ installation }, () => `Uninstalled. The state is kept in ${printable(installation.state)}.`);
  }).option(...now);

  addLogs(host);
}

async function rollBack(cli: Context, installation: Installation, options: SwitchOptions & { yes?: boolean }) {
  const { planRollback, rollBackService } = await import('../../host/rollback.js');
  const { describeForgotten } = await import('../backup-actions.js');
  const { confirm } = await import('../confirm.js');
  const { backup } = planRollback(installation);
  if (backup && !options.yes && !cli.json && process.stdin.isTTY) {
    const loss = `Rolling back restores ${backup.path}, and forgets everything since ${formatTime(backup.created_at)}.`;
    await confirm(cli, loss, { backup });
  }
  const restored = await rollBackService(installation, options, ({ backup, restore }) => {
    cli.note(`Restored ${backup.path}, forgetting ${describeForgotten(restore)}`);
    cli.note(`What it replaced is in ${restore.set_aside}. \`sal schedules resume --all\` goes on from now.`);
  });
  await printStatus(cli, installation, { backup: null, restore: null, ...restored });
}

function addLogs(host: Command): void {
  host
    .command('logs')
    .description('Print the log of the supervisor and the daemon')
    .option('--prefix <dir>', 'the installation (default: the one that serves the state directory)')
    .option('-n, --lines <n>', 'how many of the last lines', wholeNumber, 100)
    .option('-f, --follow', 'go on printing new lines')
    .action(
      action(async (cli, options: { prefix?: string; lines: number; follow?: boolean }) => {
        const { findInstallation } = await import('../../host/placement.js');
        const { readHostLog } = await import('../../host/read-host-log.js');
        const paths = options.prefix ? statePaths(findInstallation(options).state) : cli.ownPaths;
        for await (const lines of readHostLog(paths.hostLog, options)) {
          for (const line of lines) {
            cli.print({ line }, () => printableLines(line));
          }
        }
      }),
    );
}

async function printStatus(cli: Context, installation: Installation, more = {}): Promise<HostStatus> {
  const { hostStatus } = await import('../../host/status.js');
  const status = await hostStatus(installation);
  const { daemon, service, releases } = status;
  cli.print({ ...status, ...more }, () =>
    fields({
      Daemon: readinessCell(daemon),
      Service: service
        ? `${service.active ? 'running' : 'stopped'}, ${service.enabled ? 'enabled' : 'not enabled'}`
        : `unknown: ${installation.platform} can't be reached from this session`,
      Release: releases.current,
      Staged: releases.staged && `${releases.staged}, until \`sal host restart\``,
      Previous: releases.previous,
      Unit: installation.unit,
      Prefix: installation.prefix,
      State: installation.state,
    }),
  );
  return status;
}
