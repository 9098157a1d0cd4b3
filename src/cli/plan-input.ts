import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { parseTimeLimit } from '../base/quantities.js';
import { readPlan } from '../client/read-plan.js';
import { definingEnvironment } from '../executors/environment.js';
import type { PlanInput } from '../protocol/plan.js';
import {
  type AgentChoiceOptions,
  type AgentPlanOptions,
  agentFields,
  promptPlan,
  withAgentChoices,
  withAgentPlanOptions,
} from './agent-input.js';
import { repeated, splitAtDashes, usageError, wholeNumber } from './options.js';
import { type UnattendedOptions, unattendedFields, withUnattendedOptions } from './unattended-input.js';

export interface BindingOptions extends AgentChoiceOptions {
  maxSteps?: number;
  compact?: boolean;
}

export interface PlanOptions extends BindingOptions, AgentPlanOptions, UnattendedOptions {
  cwd?: string;
  check?: string[];
  executor?: string;
  connector?: string;
  secret?: string[];
  timeout?: number;
  verify?: 'clean';
  only?: string[];
  output?: string[];
}

/** The options of every command that makes a binding. */
export function withBindingOptions(command: Command): Command {
  return withAgentChoices(command)
    .option('--max-steps <n>', 'grant at most this many steps (default: all)', wholeNumber)
    .option('--compact', 'start each agent step from a summary of the earlier ones');
}

export function bindingChoices({ maxSteps, compact, allow, dailyCap }: BindingOptions) {
  return { max_steps: maxSteps, compact, allow, daily_cap: dailyCap, environment: definingEnvironment() };
}

/** The options of every command that takes `PLAN` or `-- COMMAND…`. */
export function withPlanOptions(command: Command): Command {
  return withUnattendedOptions(withAgentPlanOptions(withBindingOptions(command)))
    .option('--cwd <dir>', 'the directory to work on (default: the current one)')
    .option('--check <command>', 'add an acceptance check (repeatable)', repeated)
    .addOption(new Option('--verify <mode>', 'run the checks on a fresh root made from the result').choices(['clean']))
    .option('--only <pattern>', 'fail the run if any other path changes (repeatable)', repeated)
    .option('--output <pattern>', 'keep these files for `sal get`, whatever the outcome (repeatable)', repeated)
    .option('--executor <name>', 'run under this executor profile from settings')
    .option('--connector <name>', 'publish the verified result, such as with git-branch')
    .option('--secret <name>', 'give the run this secret (repeatable)', repeated)
    .option('--timeout <duration>', 'limit the running time, such as 90s, 2h or none (default: 1h)', parseTimeLimit);
}

export function sourceOf({ cwd }: { cwd?: string }): string {
  return resolve(cwd ?? '.');
}

/** The plan that a command line names or spells out, with what its options add. The daemon checks it. */
export async function planFrom(operands: string[], options: PlanOptions): Promise<PlanInput> {
  const { named, commandLine } = splitAtDashes(operands);
  const [file, ...extra] = named;
  const forms = [file, commandLine[0], options.prompt].filter((form) => form !== undefined);
  if (extra.length > 0 || forms.length !== 1) {
    throw usageError(
      'Give either one plan file, or a command after `--`, or --agent with --prompt.',
      'For example: `plan.yaml`, or `-- npm test`.',
    );
  }
  if (options.agent !== undefined && commandLine.length > 0) {
    throw usageError('What follows `--` is a command, and would never reach the agent.', 'Use --prompt TEXT.');
  }
  if (options.prompt !== undefined) {
    return withOptions(promptPlan(options), options);
  }
  const plan = file === undefined ? { steps: [{ key: 'run', command: commandLine }] } : await readPlan(file);
  return withOptions(plan, options);
}

export function withOptions(plan: PlanInput, options: PlanOptions): PlanInput {
  const { check = [], executor, connector, secret, timeout, limit, verify, only } = options;
  const limits = { ...limit, ...(timeout !== undefined && { runtime_ms: timeout }) };
  const replacedLimits = limits.runtime_ms !== undefined && { runtime: undefined };
  const checks = check.map((command) => ({ command }));
  return {
    ...plan,
    ...agentFields(plan, options),
    ...unattendedFields(plan, options),
    ...(checks.length > 0 && { acceptance: [plan.acceptance ?? [], checks].flat() }),
    ...(verify && { verify }),
    ...(only && { only: [plan.only ?? [], only].flat() }),
    ...(options.output && { outputs: [plan.outputs ?? [], options.output].flat() }),
    ...(executor !== undefined && { executor }),
    ...(connector !== undefined && { connector }),
    ...(secret && { secrets: [plan.secrets ?? [], secret].flat() }),
    ...(Object.keys(limits).length > 0 && { limits: { ...plan.limits, ...replacedLimits, ...limits } }),
  };
}
