import { notFound, SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import type { Core } from '../core/core.js';
import { recordEvent } from '../core/events.js';
import type { Plan, TaskLimits } from '../protocol/plan.js';
import type { Charges, Extensions } from '../protocol/records.js';

export interface StoredTask {
  id: string;
  session_id: string;
  revision: number;
  plan: Plan;
  extensions: Extensions;
  charges: Charges;
  cancelled_at: number | null;
  created_at: number;
}

type TaskRow = Omit<StoredTask, 'plan' | 'extensions' | 'charges'> & Record<'plan' | 'extensions' | 'charges', string>;

export function createTask(core: Core, sessionId: string, plan: Plan): string {
  const id = newId('tsk');
  core.ledger.run(
    'INSERT INTO tasks (id, session_id, revision, plan, created_at) VALUES (?, ?, 1, ?, ?)',
    id,
    sessionId,
    JSON.stringify(plan),
    core.clock.now(),
  );
  recordEvent(core, 'task.created', { task_id: id }, { session_id: sessionId, revision: 1 });
  return id;
}

export function getTask({ ledger }: Core, id: string): StoredTask {
  const row = ledger.get<TaskRow>('SELECT * FROM tasks WHERE id = ?', id);
  if (!row) {
    throw notFound('task', id, '`sal jobs list` and `sal session list` show the ids of tasks.');
  }
  return {
    ...row,
    plan: JSON.parse(row.plan),
    extensions: JSON.parse(row.extensions),
    charges: JSON.parse(row.charges),
  };
}

/** Records an operator's change to a task, as a new revision. */
export function advanceTask(core: Core, task: StoredTask, event: string, data: object = {}): void {
  const revision = task.revision + 1;
  core.ledger.run(
    'UPDATE tasks SET revision = ?, plan = ?, extensions = ?, cancelled_at = ? WHERE id = ? AND revision = ?',
    revision,
    JSON.stringify(task.plan),
    JSON.stringify(task.extensions),
    task.cancelled_at,
    task.id,
    task.revision,
  );
  recordEvent(core, event, { task_id: task.id }, { revision, ...data });
}

export function requireNotCancelled(task: StoredTask): void {
  if (task.cancelled_at !== null) {
    throw new SalError('conflict', `The task ${task.id} is cancelled.`, 'Prepare a fresh session and task.');
  }
}

export function limitsOf({ plan, extensions: { max_steps, ...extended } }: StoredTask): TaskLimits {
  return { ...plan.limits, ...extended };
}

/** Adds to what a task has used of a limit. Nothing ever resets a charge. */
export function charge({ ledger }: Core, taskId: string, limit: keyof Charges, amount: number): void {
  ledger.run(
    `UPDATE tasks SET charges = json_set(charges, :path, coalesce(charges ->> :path, 0) + :amount) WHERE id = :taskId`,
    { path: `$.${limit}`, amount, taskId },
  );
}
