import { resolve } from 'node:path';
import type { Command } from 'commander';
import { parseDuration } from '../base/quantities.js';
import { readPlan } from '../client/read-plan.js';
import { definingEnvironment } from '../executors/environment.js';
import type { PlanInput } from '../protocol/plan.js';
import { repeated, splitAtDashes, usageError, wholeNumber } from './options.js';

export interface BindingOptions {
  maxSteps?: number;
  compact?: boolean;
}

export interface PlanOptions extends BindingOptions {
  cwd?: string;
  check?: string[];
  executor?: string;
  secret?: string[];
  timeout?: number;
}

/** The options of every command that makes a binding. */
export function withBindingOptions(command: Command): Command {
  return command
    .option('--max-steps <n>', 'grant at most this many steps (default: all)', wholeNumber)
    .option('--compact', 'start each agent step from a summary of the earlier ones');
}

export function bindingChoices({ maxSteps, compact }: BindingOptions) {
  return { max_steps: maxSteps, compact, environment: definingEnvironment() };
}

/** The options of every command that takes `PLAN` or `-- COMMAND…`. */
export function withPlanOptions(command: Command): Command {
  return withBindingOptions(command)
    .option('--cwd <dir>', 'the directory to work on (default: the current one)')
    .option('--check <command>', 'add an acceptance check (repeatable)', repeated)
    .option('--executor <name>', 'run under this executor profile from settings')
    .option('--secret <name>', 'give the run this secret (repeatable)', repeated)
    .option('--timeout <duration>', 'limit the running time, such as 90s or 2h (default: 1h)', parseDuration);
}

export function sourceOf({ cwd }: { cwd?: string }): string {
  return resolve(cwd ?? '.');
}

/** The plan that a command line names or spells out, with what its options add. The daemon checks it. */
export async function planFrom(operands: string[], options: PlanOptions): Promise<PlanInput> {
  const { named, commandLine } = splitAtDashes(operands);
  const [file, ...extra] = named;
  if (extra.length > 0 || (file === undefined) === (commandLine.length === 0)) {
    throw usageError(
      'Give either one plan file, or a command after `--`.',
      'For example: `plan.yaml`, or `-- npm test`.',
    );
  }
  const plan = file === undefined ? { steps: [{ key: 'run', command: commandLine }] } : await readPlan(file);
  return withOptions(plan, options);
}

function withOptions(plan: PlanInput, { check = [], executor, secret, timeout }: PlanOptions): PlanInput {
  const checks = check.map((command) => ({ command }));
  return {
    ...plan,
    ...(checks.length > 0 && { acceptance: [plan.acceptance ?? [], checks].flat() }),
    ...(executor !== undefined && { executor }),
    ...(secret && { secrets: [plan.secrets ?? [], secret].flat() }),
    ...(timeout !== undefined && { limits: { ...plan.limits, runtime_ms: timeout } }),
  };
}
