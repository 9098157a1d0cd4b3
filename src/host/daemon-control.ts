import { fork } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { type ErrorRecord, SalError } from '../base/errors.js';
import { packageRoot, version } from '../base/installation.js';
import { formatCount, formatDuration } from '../base/quantities.js';
import type { StatePaths } from '../base/state-paths.js';
import { isDenied } from '../client/access.js';
import { SalClient } from '../client/client.js';
import { identityOf, isAlive, type KnownProcess } from '../executors/process-table.js';
import type { DaemonStatus } from '../protocol/records.js';
import { liveSupervisorStatus, readSupervisorStatus } from '../supervisor/status-file.js';

export interface StopOptions {
  /** Interrupt running steps, rather than wait for them. */
  now?: boolean;
  note: Note;
}

type Note = (text: string) => void;

/** How long a supervisor that was started by someone else has to show itself. */
const appearMs = 30_000;
/** A wait that lasts longer than this is explained. */
const patienceMs = 10_000;
/** Past its grace, a stop has had time for the supervisor to find a daemon hung, kill it and end its steps. */
const stopSlackMs = 120_000;

/** Starts a supervisor in the background, and returns once a daemon answers. */
export async function startInBackground(paths: StatePaths, env = process.env, note?: Note): Promise<void> {
  return explainingDelay(paths, note, () => startSupervisor(paths, env));
}

async function startSupervisor(paths: StatePaths, env: NodeJS.ProcessEnv): Promise<void> {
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
      requireProgress(paths, deadline);
      await delay(100);
    }
  }
}

async function explainingDelay(paths: StatePaths, note: Note | undefined, wait: () => Promise<void>): Promise<void> {
  const explain = () => note?.(`Still waiting: the daemon is ${statusWhenDown(paths).reason}. See ${paths.hostLog}.`);
  const timer = setTimeout(explain, patienceMs);
  return wait().finally(() => clearTimeout(timer));
}

/** A start may be migrating and a stop may be waiting for steps, and the supervisor bounds both. Nothing else is slow. */
function requireProgress(paths: StatePaths, deadline: number): void {
  const live = liveSupervisorStatus(paths);
  const isStalled = live && !['starting', 'stopping'].includes(live.state) && Date.now() - live.updated_at > appearMs;
  if (isStalled && performance.now() > deadline) {
    const message = `The daemon is ${statusWhenDown(paths).reason}, and its supervisor has not replaced it.`;
    throw new SalError('unreachable', message, 'Run `sal daemon stop --now`, and start it again.');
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
export async function awaitDaemon(paths: StatePaths, since: number, note?: Note): Promise<void> {
  return explainingDelay(paths, note, () => awaitService(paths, since));
}

async function awaitService(paths: StatePaths, since: number): Promise<void> {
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
    requireProgress(paths, deadline);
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
export async function stopDaemon(paths: StatePaths, { now = false, note }: Partial<StopOptions>): Promise<boolean> {
  wakeSupervisor(paths);
  const reply = await askToStop(paths, now).catch((error) => {
    if (!isLeftToSupervisor(paths, error)) {
      throw error;
    }
  });
  const processes = reply?.processes ?? signalSupervisor(paths, now);
  const mayWaitForSteps = processes.length > 0 && reply?.running !== 0 && !now;
  const graceMs = mayWaitForSteps ? await graceOf(paths) : 0;
  if (reply && mayWaitForSteps) {
    const grace = graceMs === undefined ? 'the last valid `stopGraceMs`' : formatDuration(graceMs);
    note?.(`Waiting up to ${grace} for ${formatCount(reply.running, 'running step')}. --now doesn't wait.`);
    await awaitEnd(processes, graceMs);
  } else {
    await explainingDelay(paths, note, () => awaitEnd(processes, graceMs));
  }
  return processes.length > 0;
}

function askToStop(paths: StatePaths, now: boolean) {
  return withDaemon(paths, async (client) => {
    if ((await client.hello()).worker_id === process.env.SAL_WORKER_ID) {
      const hint = 'It would wait for itself, and then be ended. Run the command outside sal.';
      throw new SalError('not_allowed', "A step can't stop the daemon that runs it.", hint);
    }
    const { daemon } = await client.query('daemon.status', {});
    const pids = [daemon.pid, daemon.supervisor_pid].filter((pid) => pid !== null);
    const processes = pids.map((pid) => ({ pid, identity: identityOf(pid) }));
    return { processes, ...(await client.query('daemon.stop', { now })) };
  });
}

/** A daemon that is another user's, or is silent and has no supervisor, must not be reported as stopped. */
function isLeftToSupervisor(paths: StatePaths, error: unknown): boolean {
  if (!(error instanceof SalError) || error.code !== 'unreachable' || isDenied(error)) {
    return false;
  }
  return !error.details?.silent || liveSupervisorStatus(paths) !== undefined;
}

async function awaitEnd(processes: KnownProcess[], graceMs = Number.POSITIVE_INFINITY): Promise<void> {
  for (const deadline = performance.now() + graceMs + stopSlackMs; processes.some(isAlive); await delay(20)) {
    if (performance.now() > deadline) {
      const pids = processes.filter(isAlive).map(({ pid }) => pid);
      const hint = 'They may be stuck on a disk or a mount. See `sal host logs`.';
      throw new SalError('unreachable', `The daemon has not stopped. Still alive: ${pids.join(', ')}.`, hint);
    }
  }
}

/** A suspended supervisor would neither pass on a stop nor end. */
function wakeSupervisor(paths: StatePaths): void {
  const status = liveSupervisorStatus(paths);
  try {
    if (status) {
      process.kill(status.supervisor.pid, 'SIGCONT');
    }
  } catch {
    // It has just ended, or is another user's, which the connection will say.
  }
}

function signalSupervisor(paths: StatePaths, now: boolean): KnownProcess[] {
  const supervisor = liveSupervisorStatus(paths)?.supervisor;
  if (supervisor) {
    process.kill(supervisor.pid, now ? 'SIGQUIT' : 'SIGTERM');
  }
  return supervisor ? [supervisor] : [];
}

async function graceOf(paths: StatePaths): Promise<number | undefined> {
  const { readSettings } = await import('../core/settings/settings-file.js');
  try {
    return readSettings(paths.settings).stopGraceMs;
  } catch {
    return undefined;
  }
}

/** What the daemon says of itself, or else what its supervisor recorded. */
export async function daemonStatus(paths: StatePaths): Promise<DaemonStatus> {
  return readStatus(paths).catch((error) =>
    error?.code === 'unreachable' ? statusWhenDown(paths, error) : Promise.reject(error),
  );
}

/** What can be said of a daemon that doesn't answer. */
export function statusWhenDown(paths: StatePaths, failure?: SalError): DaemonStatus {
  const live = liveSupervisorStatus(paths);
  const isThere = failure?.details?.absent === false;
  const cause = (live ?? readSupervisorStatus(paths))?.reason;
  const state =
    live?.state.replace(/running|not_ready/, 'not answering') ?? (isThere ? 'not answering' : 'not running');
  const denial = isDenied(failure) ? `out of reach. ${failure?.message}` : undefined;
  return {
    pid: live?.daemon_pid ?? null,
    supervisor_pid: live?.supervisor.pid ?? null,
    ready: false,
    reason: denial ?? (cause ? `${state}: ${cause}` : state),
    schema: null,
    version,
  };
}

function askDaemon(paths: StatePaths): Promise<DaemonStatus | undefined> {
  return readStatus(paths).catch((error) => (error?.code === 'unreachable' ? undefined : Promise.reject(error)));
}

function readStatus(paths: StatePaths): Promise<DaemonStatus> {
  return withDaemon(paths, async (client) => (await client.query('daemon.status', {})).daemon);
}

async function withDaemon<T>({ state }: StatePaths, use: (client: SalClient) => Promise<T>): Promise<T> {
  const client = new SalClient({ state });
  try {
    return await use(client);
  } finally {
    client.close();
  }
}
