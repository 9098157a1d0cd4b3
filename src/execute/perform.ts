import type { Step } from '../protocol/plan.js';
import { attemptsOf } from '../runs/attempts.js';
import { completed, type Outcome, type Trouble, trouble } from '../runs/life/outcomes.js';
import { findCarried, startingBasis } from '../runs/root/stored-layers.js';
import type { Layer } from '../workspace/layers.js';
import { obtainCaches } from './caches.js';
import { runChecks } from './checks.js';
import { type CommandOutcome, runCommand } from './commands.js';
import type { CommandSpec } from './launch.js';
import type { LiveAttempt } from './live-attempt.js';
import type { Run } from './run.js';
import { verifyClean } from './verify-clean.js';

/** Does the work of an attempt, and returns what came of it. */
export async function perform(attempt: LiveAttempt): Promise<Outcome> {
  const { action } = attempt;
  if (action.kind !== 'setup') {
    await attempt.resources.beginCounting();
  }
  return action.kind === 'step' ? performStep(attempt, action.step) : performers[action.kind](attempt);
}

const performers: Record<'setup' | 'when' | 'verify', (attempt: LiveAttempt) => Promise<Outcome>> = {
  async setup(attempt) {
    const { plan, root, binding } = attempt.run;
    if (binding.reply && plan.setup !== undefined && mayHavePassedSetup(attempt.run)) {
      await root.layStart(attempt.signal, { withoutGuarded: true });
    }
    const caches = await obtainCaches(attempt, startingBasis(binding));
    if (!Array.isArray(caches)) {
      return caches;
    }
    await root.lay([...caches, ...carriedInto(attempt.run)], attempt.signal);
    await attempt.resources.beginCounting();
    const ended = plan.setup === undefined ? undefined : await changeRoot(attempt, { command: plan.setup });
    if (ended && ended.code !== 0) {
      return failure(ended, 'setup_failed', 'Setup');
    }
    if (ended) {
      await root.layStart(attempt.signal);
    }
    await root.seal();
    return completed;
  },

  async when(attempt) {
    if (attempt.run.binding.reply) {
      attempt.run.log.append('[sal] a reply is asked for, so the condition is not tested\n');
      return completed;
    }
    const ended = await changeRoot(attempt, { command: attempt.run.plan.when ?? [] });
    if (ended.code === 1) {
      return { kind: 'not_needed' };
    }
    return ended.code === 0 ? completed : failure(ended, 'when_failed', 'The `when` condition');
  },

  /** The checks leave receipts, which are judged with the rest of the evidence. */
  async verify(attempt) {
    const { plan } = attempt.run;
    if (plan.verify === 'clean') {
      return verifyClean(attempt);
    }
    await runChecks(attempt, plan.acceptance);
    return completed;
  },
};

/** Whether the attempt before this one may have got past `setup`, and so have put a reply's forbidden changes back. */
function mayHavePassedSetup({ core, occurrence }: Run): boolean {
  const previous = attemptsOf(core, occurrence.id).at(-2);
  return previous !== undefined && !previous.exit_code;
}

function carriedInto({ core, occurrence, plan, log }: Run): Layer[] {
  const { sound, damaged } = findCarried(core, occurrence, plan.carry);
  for (const { path } of damaged) {
    log.append(`[sal] carry ${path}: what the last successful run left is damaged, so this one starts without it\n`);
  }
  return sound;
}

async function performStep(attempt: LiveAttempt, step: Step): Promise<Outcome> {
  if (step.command === undefined) {
    const { performAgentStep } = await import('./agent-step/step.js');
    return performAgentStep(attempt, step);
  }
  const ended = await changeRoot(attempt, { ...step, command: step.command });
  if (ended.code !== 0) {
    return failure(ended, 'step_failed', `Step "${step.key}"`);
  }
  const checks = attempt.run.plan.acceptance.filter((check) => step.checks.includes(check.key));
  const messages = checks.length > 0 ? (await runChecks(attempt, checks)).map(({ message }) => message) : [];
  return messages.length > 0 ? trouble('check_failed', `After step "${step.key}": ${messages.join(' ')}`) : completed;
}

async function changeRoot(attempt: LiveAttempt, spec: CommandSpec): Promise<CommandOutcome> {
  attempt.run.root.willChange();
  const outcome = await runCommand(attempt, spec);
  attempt.exitCode = outcome.code;
  return outcome;
}

function failure({ timedOut, description }: CommandOutcome, reason: Trouble['reason'], subject: string): Trouble {
  return trouble(timedOut ? 'timeout' : reason, `${subject} ${description}.`);
}
