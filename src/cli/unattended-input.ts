// The options that say how a run gets through a night: its retries, locks, priority and variables.

import type { Command } from 'commander';
import { parseDuration } from '../base/quantities.js';
import type { PlanInput } from '../protocol/plan.js';
import { integer, repeated, usageError, wholeNumber } from './options.js';

export interface UnattendedOptions {
  env?: string[];
  retry?: number;
  retryDelay?: number;
  lock?: string[];
  priority?: number;
}

type StepInput = PlanInput['steps'][number];

export function withUnattendedOptions(command: Command): Command {
  return command
    .option(
      '--env <name[=value]>',
      'give the steps a variable; without a value, the one that it has here (repeatable)',
      repeated,
    )
    .option('--retry <attempts>', 'try a failing step this many times in all', wholeNumber)
    .option(
      '--retry-delay <duration>',
      'wait this long before the first retry, and then double it (default: 10s)',
      parseDuration,
    )
    .option('--lock <name>', 'never run at the same time as another run with this lock (repeatable)', repeated)
    .option('--priority <n>', 'higher is served first (default: 0)', integer);
}

export function unattendedFields(plan: PlanInput, options: UnattendedOptions): Partial<PlanInput> {
  const { env, retry, retryDelay, lock, priority } = options;
  return {
    ...(env && { env: { ...plan.env, ...Object.fromEntries(env.map(variableFrom)) } }),
    ...((retry ?? retryDelay) !== undefined &&
      Array.isArray(plan.steps) && { steps: withRetries(plan.steps, options) }),
    ...(lock && { locks: [plan.locks ?? [], lock].flat() }),
    ...(priority !== undefined && { priority }),
  };
}

function variableFrom(text: string): [name: string, value: string] {
  const [name = '', ...rest] = text.split('=');
  const value = rest.length > 0 ? rest.join('=') : process.env[name];
  if (value === undefined) {
    throw usageError(
      `--env ${name} takes its value from here, where it is not set.`,
      `Export it, or give --env ${name}=VALUE.`,
    );
  }
  return [name, value];
}

function withRetries(steps: StepInput[], { retry: attempts, retryDelay }: UnattendedOptions): StepInput[] {
  if (attempts === undefined && !steps.some((step) => step?.retry)) {
    throw usageError('--retry-delay needs --retry ATTEMPTS, or a step with a `retry`.');
  }
  return steps.map((step) => {
    if (!step || (attempts === undefined && !step.retry)) {
      return step;
    }
    // A new delay brings its own cap, because the old one may be shorter.
    const kept = retryDelay === undefined ? step.retry : { on_exit: step.retry?.on_exit, delay_ms: retryDelay };
    return { ...step, retry: { ...kept, attempts: attempts ?? step.retry?.attempts ?? 1 } };
  });
}
