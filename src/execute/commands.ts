import { pluginEnvironment } from '../audit/plugins/run-plugins.js';
import { formatDuration } from '../base/quantities.js';
import { Stopwatch } from '../base/stopwatch.js';
import { describeExit, type Launch, runProcess } from '../executors/run-process.js';
import { Halt } from '../runs/halt.js';
import { survivorsOf } from '../runs/life/outcomes.js';
import { CommandOutput } from './command-output.js';
import { type CommandSpec, launchAt } from './launch.js';
import type { LiveAttempt } from './live-attempt.js';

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
  const output = new CommandOutput(attempt.run);
  const exit = await runProcess(launch, {
    pipes: core.pipes,
    launcher: core.launcher,
    killGraceMs: core.settings.current.killGraceMs,
    signal: stopwatch ? AbortSignal.any([attempt.signal, timeout.signal]) : attempt.signal,
    onStart: (leader) => attempt.processStarted(leader),
    onExit: () => stopwatch?.pause(),
    onGone: (leader) => attempt.processEnded(leader),
    onOutput: output.write,
  });
  const tail = output.end();
  stopwatch?.pause();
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
export function launchOf({ run, id, stepKey, resources }: LiveAttempt, spec: CommandSpec): Launch {
  const { core, occurrence } = run;
  const { root = run.root.path } = spec;
  const { source, tree_digest } = run.binding.workspace;
  const variables = {
    SAL_SESSION_ID: occurrence.session_id,
    SAL_TASK_ID: occurrence.task_id,
    SAL_JOB_ID: occurrence.job_id,
    SAL_OCCURRENCE_ID: occurrence.id,
    SAL_OCCURRENCE_KEY: occurrence.key,
    SAL_ATTEMPT_ID: id,
    SAL_ROOT: root,
    SAL_STATE: core.paths.state,
    ...pluginEnvironment({ state: core.paths.state, source, root, capture: tree_digest }),
    ...(occurrence.definition_id && { SAL_DEFINITION_ID: occurrence.definition_id }),
    ...(stepKey && { SAL_STEP_KEY: stepKey }),
  };
  return launchAt(run, { ...spec, root }, variables, (launch) => resources.meter.admit(launch));
}
