import type { Core } from '../core/core.js';
import { getTask, limitsOf } from '../drafts/tasks.js';
import type { Binding } from '../protocol/records.js';
import type { Allowance } from './progression.js';

/** A task's limits with their extensions, and what it has used of them. */
export function allowanceOf(core: Core, taskId: string, binding: Binding): Allowance {
  const task = getTask(core, taskId);
  const maxSteps = task.extensions.max_steps ?? binding.max_steps;
  return { plan: binding.plan, limits: limitsOf(task), charges: task.charges, maxSteps };
}
