import { formatDuration } from '../../base/quantities.js';
import type { Core } from '../../core/core.js';
import { accountEnvironment, definingEnvironment } from '../../executors/environment.js';
import { argvOf, describeExit, runProcess } from '../../executors/run-process.js';

/** All that is there even when the ledger can't be opened. */
export type Sender = Pick<Core, 'paths' | 'clock' | 'settings' | 'pipes' | 'signals' | 'workerId'>;

export interface Hook {
  command: string | string[];
  timeoutMs: number;
  env?: Record<string, string>;
  input?: string;
}

const outputKeptBytes = 1024;

/** Runs a command from the settings once. `message` says how it ended, with the end of its output. */
export async function runHook(core: Sender, { command, timeoutMs, env, input }: Hook, signal: AbortSignal) {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), timeoutMs);
  const abort = () => timeout.abort();
  signal.addEventListener('abort', abort);
  let output = Buffer.alloc(0);
  const own = { SAL_STATE: core.paths.state, SAL_WORKER_ID: core.workerId };
  const launch = {
    argv: argvOf(command),
    cwd: '/',
    env: { ...accountEnvironment(), ...definingEnvironment(), ...own, ...env },
  };
  const exit = await runProcess(launch, {
    pipes: core.pipes,
    killGraceMs: core.settings.current.killGraceMs,
    signal: timeout.signal,
    input,
    onStart: (leader) => core.signals.emit('group', leader, true),
    onGone: (leader) => core.signals.emit('group', leader, false),
    onOutput(bytes) {
      output = Buffer.concat([output, bytes]).subarray(-outputKeptBytes);
    },
  });
  clearTimeout(timer);
  signal.removeEventListener('abort', abort);
  const ending = exit.aborted ? `timed out after ${formatDuration(timeoutMs)}` : describeExit(exit);
  return { succeeded: !exit.aborted && exit.code === 0, message: `${ending}. ${output}`.trim() };
}
