import { fork } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { type ErrorRecord, SalError } from '../base/errors.js';
import { packageRoot, version } from '../base/installation.js';
import { formatCount, formatDuration } from '../base/quantities.js';
import type { StatePaths } from '../base/state-paths.js';
import { SalClient } from '../client/client.js';
import { identityOf, isAlive, type KnownProcess } from '../executors/process-table.js';
import type { DaemonStatus } from '../protocol/records.js';
import { liveSupervisorStatus, readSupervisorStatus } from '../supervisor/status-file.js';

export interface StopOptions {
  /** Interrupt running steps, rather than wait for them. */
  now?: boolean;
  note(text: string): void;
}

/** How long a supervisor that was started by someone else has to show itself. */
const appearMs = 30_000;

/** Starts a supervisor in the background, and returns once a daemon answers. */
export async function startInBackground(paths: StatePaths, env = process.env): Promise<void> {
  for (const deadline = performance.now() + appearMs; ; await delay(100)) {
    const error = await forkSupervisor(paths, env);
    // Another supervisor that came first serves just as well. One that is on its way out is waited for.
    if (!error || (error.code === 'already_running' && (await askDaemon(paths)))) {
      return;
    }
    if (error.code !== 'already_running' || performance.now() > deadline) {
      throw SalError.fromRecord(error);
    }
    while (liveSupervisorStatus(paths) && !(await askDaemon(paths))) {
      await delay(100);
    }
  }
}

async function forkSupervisor({ state }: StatePaths, env: NodeJS.ProcessEnv): Promise<ErrorRecord | undefined> {
  const supervisor = fork(join(packageRoot, 'dist/supervisor/main.js'), [state], {
    cwd: '/',
    detached: true,
    // A command that some other systemd service runs must not speak for that service.
    env: { ...env, NOTIFY_SOCKET: undefined },
    // The optimising compiler would be a tenth of the supervisor's memory, and has nothing to do there.
    execArgv: ['--no-opt'],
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
  return error;
}

/** Returns once the daemon of a service answers. Throws what its supervisor recorded if that gave up after `since`. */
export async function awaitDaemon(paths: StatePaths, since: number): Promise<void> {
  for (const deadline = performance.now() + appearMs; !(await askDaemon(paths)); await delay(100)) {
    const live = liveSupervisorStatus(paths);
    // Root can't reach another account's socket where that has moved to a private directory.
    if (live?.state === 'running') {
      return;
    }
    const failure = failureSince(paths, since);
    if (failure || (!live && performance.now() > deadline)) {
      throw failure ?? new SalError('unreachable', 'The service did not start.', 'See `sal host logs`.');
    }
  }
}

export function failureSince(paths: StatePaths, since: number): SalError | undefined {
  const status = readSupervisorStatus(paths);
  if (status && status.updated_at >= since && (status.state === 'refused' || status.state === 'crash_loop')) {
    return new SalError('unreachable', `The service did not start. ${status.reason}`, status.hint);
  }
  return undefined;
}

/** Stops the daemon and its supervisor, and returns once both have gone. False if neither was running. */
export async function stopDaemon(paths: StatePaths, { now = false, note }: StopOptions): Promise<boolean> {
  const reply = await withDaemon(paths, async (client) => {
    if ((await client.hello()).worker_id === process.env.SAL_WORKER_ID) {
      const hint = 'It would wait for itself, and then be ended. Run the command outside sal.';
      throw new SalError('not_allowed', "A step can't stop the daemon that runs it.", hint);
    }
    const { daemon } = await client.query('daemon.status', {});
    const pids = [daemon.pid, daemon.supervisor_pid].filter((pid) => pid !== null);
    const processes = pids.map((pid) => ({ pid, identity: identityOf(pid) }));
    return { processes, ...(await client.query('daemon.stop', { now })) };
  });
  const processes = reply?.processes ?? signalSupervisor(paths, now);
  if (reply && reply.running > 0 && !now) {
    note(
      `Waiting up to ${await graceOf(paths)} for ${formatCount(reply.running, 'running step')}. --now doesn't wait.`,
    );
  }
  while (processes.some(isAlive)) {
    await delay(20);
  }
  return processes.length > 0;
}

function signalSupervisor(paths: StatePaths, now: boolean): KnownProcess[] {
  const supervisor = liveSupervisorStatus(paths)?.supervisor;
  if (supervisor) {
    process.kill(supervisor.pid, now ? 'SIGQUIT' : 'SIGTERM');
  }
  return supervisor ? [supervisor] : [];
}

async function graceOf(paths: StatePaths): Promise<string> {
  const { readSettings } = await import('../core/settings/settings-file.js');
  try {
    return formatDuration(readSettings(paths.settings).stopGraceMs);
  } catch {
    return 'the last valid `stopGraceMs`';
  }
}

/** What the daemon says of itself, or else what its supervisor recorded. */
export async function daemonStatus(paths: StatePaths): Promise<DaemonStatus> {
  return (await askDaemon(paths)) ?? statusWhenDown(paths);
}

/** What can be said of a daemon that doesn't answer. */
export function statusWhenDown(paths: StatePaths): DaemonStatus {
  const live = liveSupervisorStatus(paths);
  const cause = (live ?? readSupervisorStatus(paths))?.reason;
  const state = live?.state.replace(/running|not_ready/, 'not answering') ?? 'not running';
  return {
    pid: live?.daemon_pid ?? null,
    supervisor_pid: live?.supervisor.pid ?? null,
    ready: false,
    reason: cause ? `${state}: ${cause}` : state,
    schema: null,
    version,
  };
}

function askDaemon(paths: StatePaths): Promise<DaemonStatus | undefined> {
  return withDaemon(paths, async (client) => (await client.query('daemon.status', {})).daemon);
}

async function withDaemon<T>({ state }: StatePaths, use: (client: SalClient) => Promise<T>): Promise<T | undefined> {
  const client = new SalClient({ state });
  try {
    return await use(client);
  } catch (error) {
    if (error instanceof SalError && error.code === 'unreachable') {
      return undefined;
    }
    throw error;
  } finally {
    client.close();
  }
}
