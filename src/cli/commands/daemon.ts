import type { Command } from 'commander';
import { exitCodes, SalError } from '../../base/errors.js';
import { fields, readinessCell } from '../../display/format.js';
import { action, type Context } from '../context.js';
import { ensureDaemon } from '../ensure-daemon.js';

const control = () => import('../../host/daemon-control.js');

export function addDaemon(program: Command): void {
  const daemon = program.command('daemon').description('The supervised daemon, in the background');

  daemon
    .command('start')
    .description('Start the daemon, unless it is running')
    .action(
      action(async (cli) => {
        if (!(await ensureDaemon(cli, { mayStartService: true })) && !cli.json) {
          cli.note('The daemon was running already.');
        }
        await printStatus(cli);
      }),
    );

  daemon
    .command('stop')
    .description('Stop the daemon. Running steps get the `stopGraceMs` setting to finish')
    .option('--now', 'interrupt running steps at once')
    .action(
      action(async (cli, { now = false }: { now?: boolean }) => {
        const { stopDaemon, statusWhenDown } = await control();
        const wasRunning = await stopDaemon(cli.paths, { now, note: (text) => cli.note(text) });
        cli.print({ daemon: statusWhenDown(cli.paths) }, () => (wasRunning ? 'Stopped.' : 'No daemon was running.'));
      }),
    );

  daemon
    .command('status')
    .description('Show whether the daemon is ready. Exits 6 if it is not')
    .action(action(printStatus));
}

async function printStatus(cli: Context): Promise<void> {
  const { daemon } = await cli.query('daemon.status', {}).catch(async (error) => {
    if (error instanceof SalError && error.code === 'unreachable') {
      return { daemon: (await control()).statusWhenDown(cli.paths, error) };
    }
    throw error;
  });
  cli.print({ daemon }, () =>
    fields({
      Daemon: readinessCell(daemon),
      Pid: daemon.pid,
      Supervisor: daemon.supervisor_pid,
      Version: daemon.version,
      Schema: daemon.schema,
      State: cli.paths.state,
    }),
  );
  process.exitCode = daemon.ready ? 0 : exitCodes.not_ready;
}
