import type { Step } from '../protocol/plan.js';
import { Halt } from '../runs/halt.js';
import { runChecks } from './checks.js';
import { type CommandOutcome, type CommandSpec, runCommand } from './commands.js';
import type { LiveAttempt } from './live-attempt.js';
import { verifyClean } from './verify-clean.js';

/** Does the work of an attempt. It returns if the attempt completed, and otherwise throws a `Halt`. */
export async function perform(attempt: LiveAttempt): Promise<void> {
  const { action, run } = attempt;
  if (action.kind === 'step') {
    await performStep(attempt, action.step);
  } else if (action.kind === 'verify') {
    await (run.plan.verify === 'clean' ? verifyClean(attempt) : runChecks(attempt, run.plan.acceptance));
  } else {
    const outcome = await changeRoot(attempt, { command: run.plan[action.kind] ?? [] });
    if (action.kind === 'when' && outcome.code === 1) {
      throw new Halt({
        state: 'skipped',
        reason: 'when',
        message: 'The `when` condition exited with 1.',
        resolved: true,
      });
    }
    requireSuccess(outcome, `${action.kind}_failed`, action.kind === 'when' ? 'The `when` condition' : 'Setup');
    if (action.kind === 'setup') {
      await run.root.seal();
    }
  }
}

async function performStep(attempt: LiveAttempt, step: Step): Promise<void> {
  if (step.command === undefined) {
    const { performAgentStep } = await import('./agent-step/step.js');
    return performAgentStep(attempt, step);
  }
  requireSuccess(await changeRoot(attempt, { ...step, command: step.command }), 'step_failed', `Step "${step.key}"`);
  const checks = attempt.run.plan.acceptance.filter((check) => step.checks.includes(check.key));
  const failures = checks.length > 0 ? await runChecks(attempt, checks) : [];
  if (failures.length > 0) {
    throw Halt.failed('check_failed', `After step "${step.key}": ${failures.map(({ message }) => message).join(' ')}`);
  }
}

async function changeRoot(attempt: LiveAttempt, spec: CommandSpec): Promise<CommandOutcome> {
  attempt.run.root.willChange();
  const outcome = await runCommand(attempt, spec);
  attempt.exitCode = outcome.code;
  return outcome;
}

function requireSuccess({ code, timedOut, description }: CommandOutcome, reason: string, subject: string): void {
  if (code !== 0) {
    throw Halt.failed(timedOut ? 'timeout' : reason, `${subject} ${description}.`);
  }
}
