import { SalError } from '../base/errors.js';
import type { Core } from '../core/core.js';
import type { StoredTask } from '../drafts/tasks.js';
import { hasAgentStep } from '../protocol/plan.js';
import { attemptsOf } from './attempts.js';
import { nextAction } from './progression.js';

const mostInstructions = 32;

/** Oldest first. */
export function addedInstructions({ ledger }: Core, taskId: string): string[] {
  const sql = 'SELECT text FROM added_instructions WHERE task_id = ? ORDER BY seq';
  return ledger.all<{ text: string }>(sql, taskId).map(({ text }) => text);
}

/** Inside a write. Unless an agent step is next anyway, the last one that completed is opened again to hear it. */
export function addInstruction(core: Core, { id, plan }: StoredTask, occurrenceId: string, text: string): void {
  if (!hasAgentStep(plan)) {
    throw new SalError('invalid_input', `The task ${id} has no agent to give an instruction to.`, 'Leave out --text.');
  }
  if (addedInstructions(core, id).length >= mostInstructions) {
    throw new SalError('limit', `The task has ${mostInstructions} added instructions.`, 'Run a revised plan.');
  }
  core.ledger.run('INSERT INTO added_instructions (task_id, text) VALUES (?, ?)', id, text);
  const next = nextAction(plan, attemptsOf(core, occurrenceId));
  const upToNext = next.kind === 'step' ? plan.steps.slice(0, next.index + 1) : plan.steps;
  core.ledger.run(
    `UPDATE attempts SET reopened_at = ?
     WHERE occurrence_id = ? AND step_key = ? AND state = 'completed' AND reopened_at IS NULL`,
    core.clock.now(),
    occurrenceId,
    upToNext.findLast(({ instruction }) => instruction !== undefined)?.key ?? null,
  );
}
