import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pluginEnvironment } from '../audit/plugins/run-plugins.js';
import { messageOf } from '../base/errors.js';
import { formatDuration } from '../base/quantities.js';
import { Stopwatch } from '../base/stopwatch.js';
import type { Confinement } from '../executors/bubblewrap.js';
import { confine, confinementOf, proveExecutor } from '../executors/engines.js';
import { accountEnvironment } from '../executors/environment.js';
import type { KnownProcess } from '../executors/process-table.js';
import { argvOf, describeExit, type Launch, runProcess } from '../executors/run-process.js';
import { searchPath } from '../executors/search-path.js';
import type { Command } from '../protocol/plan.js';
import { Halt } from '../runs/halt.js';
import { survivorsOf } from '../runs/life/outcomes.js';
import { ownCopiesIn } from '../workspace/relocation/own-copies.js';
import { plainName, providePlainNames } from '../workspace/relocation/plain-name.js';
import { CommandOutput } from './command-output.js';
import type { LiveAttempt } from './live-attempt.js';
import type { Run } from './run.js';

export interface CommandSpec {
  command: Command;
  cwd?: string;
  timeout_ms?: number;
  /** Added to the plan's environment. */
  env?: Record<string, string>;
  /** The names of secrets that it gets besides the plan's. */
  secrets?: string[];
  /** The root that it runs in, if that is not the run's own. */
  root?: string;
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
  const { core } = attempt.run;
  attempt.run.requireGrant();
  const launch = launchOf(attempt, spec);
  const timeout = new AbortController();
  const stopwatch = spec.timeout_ms ? new Stopwatch(spec.timeout_ms, () => timeout.abort()) : undefined;
  let leader: KnownProcess | undefined;
  const output = new CommandOutput(attempt.run);
  const exit = await runProcess(launch, {
    pipes: core.pipes,
    launcher: core.launcher,
    killGraceMs: core.settings.current.killGraceMs,
    signal: stopwatch ? AbortSignal.any([attempt.signal, timeout.signal]) : attempt.signal,
    onStart(started) {
      leader = started;
      attempt.processStarted(started);
    },
    onExit: () => stopwatch?.pause(),
    onOutput: output.write,
  });
  const tail = output.end();
  stopwatch?.pause();
  if (leader && exit.survivors.length === 0) {
    attempt.processEnded(leader);
  }
  const survivors = exit.survivors.length > 0 ? exit.survivors : await attempt.killStrays();
  if (survivors.length > 0) {
    throw new Halt(survivorsOf(survivors));
  }
  if (exit.aborted) {
    attempt.signal.throwIfAborted();
  }
  const description = exit.aborted ? `timed out after ${formatDuration(spec.timeout_ms ?? 0)}` : describeExit(exit);
  return { code: exit.aborted ? null : exit.code, timedOut: exit.aborted, description, tail };
}

/** A command as the run's executor starts it. Give `env` here: added to the launch, it would act outside a sandbox. */
export function launchOf(attempt: LiveAttempt, spec: CommandSpec): Launch {
  const { run } = attempt;
  const { command, cwd = '.', env, secrets = [], root = run.root.path } = spec;
  const own = { ...env, ...run.secrets.environment([...(run.plan.secrets ?? []), ...secrets]) };
  const launch = { argv: argvOf(command), cwd: join(root, cwd), env: environmentOf(attempt, root, own) };
  try {
    providePlainNames(run.core.paths);
    return attempt.resources.meter.admit(confine(launch, run.binding.executor, confinementOfRun(run, root)));
  } catch (error) {
    throw Halt.for('executor_unavailable', messageOf(error));
  }
}

/** The host may have changed since the job was admitted, and a sandbox that fails must not pass for a failed step. */
export async function requireWorkingExecutor(run: Run): Promise<void> {
  await proveExecutor(run.binding.executor, confinementOfRun(run, run.root.path)).catch((error) => {
    run.requireGrant();
    throw Halt.for('executor_unavailable', messageOf(error));
  });
}

function confinementOfRun({ core: { paths }, binding: { workspace } }: Run, root: string): Confinement {
  const isCopy = workspace.tree_digest !== null;
  const mirrors = isCopy ? [plainName(paths, root), ...[workspace.source].filter((source) => existsSync(source))] : [];
  return { ...confinementOf(paths, root, workspace.source), mirrors: mirrors.filter((path) => path !== root) };
}

function environmentOf(
  { run: { binding, core, occurrence }, id, stepKey }: LiveAttempt,
  root: string,
  own: Record<string, string>,
): Record<string, string> {
  const { source, tree_digest } = binding.workspace;
  const given = { ...binding.environment, ...binding.executor.env, ...binding.plan.env, ...own };
  const copy =
    tree_digest === null ? undefined : { source, root: plainName(core.paths, root), state: core.paths.state };
  return {
    ...accountEnvironment(),
    // Without this, git in a root that has no repository of its own would find the one around the state directory.
    ...(copy && isInRepository(dirname(root)) && { GIT_CEILING_DIRECTORIES: dirname(root) }),
    ...(copy && ownCopiesIn(root)),
    ...given,
    PATH: searchPath(given.PATH ?? '', binding.path_targets, copy),
    SAL_SESSION_ID: occurrence.session_id,
    SAL_TASK_ID: occurrence.task_id,
    SAL_JOB_ID: occurrence.job_id,
    SAL_OCCURRENCE_ID: occurrence.id,
    SAL_OCCURRENCE_KEY: occurrence.key,
    SAL_ATTEMPT_ID: id,
    SAL_WORKER_ID: core.workerId,
    SAL_ROOT: root,
    SAL_STATE: core.paths.state,
    ...pluginEnvironment({ state: core.paths.state, source, root, capture: tree_digest }),
    ...(occurrence.definition_id && { SAL_DEFINITION_ID: occurrence.definition_id }),
    ...(stepKey && { SAL_STEP_KEY: stepKey }),
  };
}

function isInRepository(directory: string): boolean {
  return existsSync(join(directory, '.git')) || (directory !== '/' && isInRepository(dirname(directory)));
}
