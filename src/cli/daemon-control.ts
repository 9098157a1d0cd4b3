import { fork } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { type ErrorRecord, SalError } from '../base/errors.js';
import { packageRoot, version } from '../base/installation.js';
import { formatCount } from '../base/quantities.js';
import { acrossRestarts } from '../client/follow.js';
import { identityOf, isAlive, type KnownProcess } from '../executors/process-table.js';
import type { DaemonStatus } from '../protocol/records.js';
import { readSupervisorStatus } from '../supervisor/status-file.js';
import type { Context } from './context.js';

/** Starts a supervisor in the background, and returns once a daemon answers. */
export async function startDaemon({ paths, client }: Context): Promise<void> {
  const supervisor = fork(join(packageRoot, 'dist/supervisor/main.js'), [paths.state], {
    cwd: '/',
    detached: true,
    execArgv: [],
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  const { error } = await new Promise<{ error?: ErrorRecord }>((resolve) => {
    const hint = 'Run `sal host run` to see why.';
    supervisor.once('message', resolve);
    supervisor.once('close', () => resolve({ error: { code: 'unreachable', message: 'The supervisor died.', hint } }));
  });
  if (supervisor.connected) {
    supervisor.disconnect();
  }
  supervisor.unref();
  // Another supervisor that came first, or is between two daemons, serves just as well.
  if (error && error.code !== 'already_running') {
    throw SalError.fromRecord(error);
  }
  await acrossRestarts(() => client.hello());
}

/** Stops the daemon and its supervisor, and returns once both have gone. False if neither was running. */
export async function stopDaemon(cli: Context, now: boolean): Promise<boolean> {
  const recorded = readSupervisorStatus(cli.paths)?.supervisor;
  const processes: KnownProcess[] = recorded && isAlive(recorded) ? [recorded] : [];
  try {
    const { daemon } = await cli.query('daemon.status', {});
    const pids = [daemon.pid, daemon.supervisor_pid].filter((pid) => pid !== null);
    processes.push(...pids.map((pid) => ({ pid, identity: identityOf(pid) })));
    const { running } = await cli.query('daemon.stop', { now });
    if (running > 0 && !now) {
      cli.note(`Waiting for ${formatCount(running, 'running step')}. \`sal daemon stop --now\` doesn't wait.`);
    }
  } catch (error) {
    if (!(error instanceof SalError && error.code === 'unreachable')) {
      throw error;
    }
    if (recorded && isAlive(recorded)) {
      process.kill(recorded.pid, now ? 'SIGQUIT' : 'SIGTERM');
    }
  }
  while (processes.some(isAlive)) {
    await delay(20);
  }
  return processes.length > 0;
}

/** What can be said of a daemon that doesn't answer. */
export function statusWhenDown({ paths }: Context): DaemonStatus {
  const recorded = readSupervisorStatus(paths);
  const isSupervised = recorded !== undefined && isAlive(recorded.supervisor);
  const state = isSupervised ? recorded.state.replace('running', 'not answering') : 'not running';
  return {
    pid: isSupervised ? recorded.daemon_pid : null,
    supervisor_pid: isSupervised ? recorded.supervisor.pid : null,
    ready: false,
    reason: recorded?.reason ? `${state}: ${recorded.reason}` : state,
    schema: null,
    version,
  };
}
