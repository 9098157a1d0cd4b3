import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { limits } from '../base/limits.js';
import { formatDuration } from '../base/quantities.js';
import { Stopwatch } from '../base/stopwatch.js';
import { accountEnvironment } from '../executors/environment.js';
import type { KnownProcess } from '../executors/process-table.js';
import { argvOf, describeExit, type Launch, runProcess } from '../executors/run-process.js';
import type { Command } from '../protocol/plan.js';
import { Halt } from './halt.js';
import type { LiveAttempt } from './live-attempt.js';

export interface CommandSpec {
  command: Command;
  cwd?: string;
  timeout_ms?: number;
}

export interface CommandOutcome {
  /** Null if it timed out, was ended by a signal or never started. */
  code: number | null;
  timedOut: boolean;
  /** Completes a sentence about the command, such as "exited with 1". */
  description: string;
  /** The end of its output. */
  tail: string;
}

/** Runs one command of an attempt in the root, with its output in the log. Throws the `Halt` that cut it short. */
export async function runCommand(attempt: LiveAttempt, spec: CommandSpec): Promise<CommandOutcome> {
  const { core, log } = attempt.run;
  attempt.run.requireGrant();
  const timeout = new AbortController();
  const stopwatch = spec.timeout_ms ? new Stopwatch(spec.timeout_ms, () => timeout.abort()) : undefined;
  let leader: KnownProcess | undefined;
  let tail = Buffer.alloc(0);
  const exit = await runProcess(launchOf(attempt, spec), {
    pipes: core.pipes,
    killGraceMs: core.settings.current.killGraceMs,
    signal: stopwatch ? AbortSignal.any([attempt.signal, timeout.signal]) : attempt.signal,
    onStart(started) {
      leader = started;
      attempt.processStarted(started);
    },
    onExit: () => stopwatch?.pause(),
    onOutput(bytes) {
      log.append(bytes);
      tail = Buffer.concat([tail, bytes.subarray(-limits.failureOutputBytes)]).subarray(-limits.failureOutputBytes);
    },
  });
  stopwatch?.pause();
  if (exit.survivors.length > 0) {
    throw Halt.blocked('processes_survive', `These processes outlasted SIGKILL: ${exit.survivors.join(', ')}.`);
  }
  if (leader) {
    attempt.processEnded(leader);
  }
  if (exit.aborted) {
    attempt.signal.throwIfAborted();
  }
  const description = exit.aborted ? `timed out after ${formatDuration(spec.timeout_ms ?? 0)}` : describeExit(exit);
  return { code: exit.aborted ? null : exit.code, timedOut: exit.aborted, description, tail: tail.toString() };
}

export function launchOf(attempt: LiveAttempt, { command, cwd = '.' }: CommandSpec): Launch {
  return { argv: argvOf(command), cwd: join(attempt.run.root.path, cwd), env: environmentOf(attempt) };
}

function environmentOf({ run: { binding, core, occurrence }, id, stepKey }: LiveAttempt): Record<string, string> {
  return {
    ...accountEnvironment(),
    ...binding.environment,
    // Without this, git in a root that has no repository of its own would find the one around the state directory.
    ...(isInRepository(core.paths.roots) && { GIT_CEILING_DIRECTORIES: core.paths.roots }),
    ...binding.executor.env,
    ...binding.plan.env,
    SAL_SESSION_ID: occurrence.session_id,
    SAL_TASK_ID: occurrence.task_id,
    SAL_JOB_ID: occurrence.job_id,
    SAL_OCCURRENCE_ID: occurrence.id,
    SAL_OCCURRENCE_KEY: occurrence.key,
    SAL_ATTEMPT_ID: id,
    SAL_WORKER_ID: core.workerId,
    SAL_ROOT: occurrence.root,
    ...(occurrence.definition_id && { SAL_DEFINITION_ID: occurrence.definition_id }),
    ...(stepKey && { SAL_STEP_KEY: stepKey }),
  };
}

function isInRepository(directory: string): boolean {
  return existsSync(join(directory, '.git')) || (directory !== '/' && isInRepository(dirname(directory)));
}
