import { notFound, SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import type { Core } from '../core/core.js';
import { recordEvent } from '../core/events.js';
import { damagedRecord, stored } from '../core/stored-json.js';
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

/** A task with its JSON unread, which is enough to show its state or cancel it, even if that JSON is damaged. */
export type TaskRow = Omit<StoredTask, 'plan' | 'extensions' | 'charges'> &
  Record<'plan' | 'extensions' | 'charges', string>;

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

export function getTaskRow({ ledger }: Core, id: string): TaskRow {
  const row = ledger.get<TaskRow>('SELECT * FROM tasks WHERE id = ?', id);
  if (!row) {
    throw notFound('task', id, '`sal jobs list` and `sal session list` show the ids of tasks.');
  }
  return row;
}

/** Refuses a damaged task, so that nothing runs without its plan or past limits that can't be known. */
export function getTask(core: Core, id: string): StoredTask {
  const task = readTask(getTaskRow(core, id));
  if (!task) {
    throw damagedRecord(`the task ${id}`, 'Cancel it, and run its plan afresh.');
  }
  return task;
}

/** Undefined if it is damaged. */
export function readTask(row: TaskRow): StoredTask | undefined {
  const plan = stored.plan(row.plan);
  const extensions = stored.amounts(row.extensions);
  const charges = stored.amounts(row.charges);
  return plan && extensions && charges && { ...row, plan, extensions, charges };
}

export function markCancelled(core: Core, { id, revision }: TaskRow): void {
  core.ledger.run('UPDATE tasks SET revision = ?, cancelled_at = ? WHERE id = ?', revision + 1, core.clock.now(), id);
  recordEvent(core, 'task.cancelled', { task_id: id }, { revision: revision + 1 });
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
    `UPDATE tasks SET charges = json_set(charges, :path, coalesce(charges ->> :path, 0) + :amount)
     WHERE id = :taskId AND json_valid(charges)`,
    { path: `$.${limit}`, amount, taskId },
  );
}
