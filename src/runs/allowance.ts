import { formatDuration } from '../base/quantities.js';
import type { Core } from '../core/core.js';
import { getTask, limitsOf } from '../drafts/tasks.js';
import type { Plan, TaskLimits } from '../protocol/plan.js';
import type { Binding, Charges } from '../protocol/records.js';
import { turnsSpent } from './agent-limits.js';
import type { Action } from './progression.js';

export interface Allowance {
  plan: Plan;
  limits: TaskLimits;
  charges: Charges;
  maxSteps: number;
}

export interface SpentLimit {
  message: string;
  /** An argument for `--extend` that would get past it. */
  extension: string;
}

/** A task's limits with their extensions, and what it has used of them. */
export function allowanceOf(core: Core, taskId: string, binding: Binding): Allowance {
  const task = getTask(core, taskId);
  const maxSteps = task.extensions.max_steps ?? binding.max_steps;
  return { plan: binding.plan, limits: limitsOf(task), charges: task.charges, maxSteps };
}

/** The limit that forbids an action, if one does. */
export function spentLimit(action: Action, { plan, limits, charges, maxSteps }: Allowance): SpentLimit | undefined {
  if (action.kind === 'step' && action.index >= maxSteps) {
    const message = `The grant covers ${maxSteps} of the plan's ${plan.steps.length} steps.`;
    return { message, extension: `max_steps=${plan.steps.length}` };
  }
  if ((charges.runtime_ms ?? 0) >= limits.runtime_ms) {
    return runtimeSpent(limits);
  }
  const turns = action.kind === 'step' && action.step.instruction !== undefined && turnsSpent(limits, charges);
  if (turns) {
    return turns;
  }
  const checks = action.kind === 'step' ? action.step.checks : action.kind === 'verify' ? plan.acceptance : [];
  return checks.length > 0 ? verificationsSpent(limits, charges) : undefined;
}

export function runtimeSpent({ runtime_ms }: TaskLimits): SpentLimit {
  const message = `The task has used its ${formatDuration(runtime_ms)} of running time.`;
  return { message, extension: `runtime_ms=${Math.max(2 * runtime_ms, 60_000)}` };
}

export function verificationsSpent({ verification_runs }: TaskLimits, charges: Charges): SpentLimit | undefined {
  if ((charges.verification_runs ?? 0) < verification_runs) {
    return undefined;
  }
  const message = `The task has used all ${verification_runs} of its verification runs.`;
  return { message, extension: `verification_runs=${2 * verification_runs}` };
}
