import { formatDuration } from '../../base/quantities.js';
import type { Core } from '../../core/core.js';
import { accountEnvironment, definingEnvironment } from '../../executors/environment.js';
import { identityOf } from '../../executors/process-table.js';
import { argvOf, describeExit, runProcess } from '../../executors/run-process.js';
import { sweep } from '../../executors/sweep.js';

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
  const own = { SAL_STATE: core.paths.state, SAL_WORKER_ID: core.workerId, SAL_HOOKS_ID: core.workerId };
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

/**
 * Ends the hooks of the last recorded worker, which are still there if its supervisor was killed with it. They have a
 * marker of their own, because recovery finds a step's group only while its leader lives.
 */
export async function endEarlierHooks({ ledger, settings }: Core): Promise<void> {
  const last = ledger.get<{ id: string; pid: number }>('SELECT id, pid FROM workers ORDER BY rowid DESC LIMIT 1');
  // A copy of a ledger may name a worker that is still serving the original.
  if (last && identityOf(last.pid) === null) {
    await sweep({ marker: `SAL_HOOKS_ID=${last.id}`, graceMs: settings.current.killGraceMs });
  }
}
