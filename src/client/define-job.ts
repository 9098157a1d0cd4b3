import { definingEnvironment } from '../executors/environment.js';
import type { PlanInput } from '../protocol/plan.js';
import type { Task } from '../protocol/records.js';
import type { Attendance } from './attendance.js';

/** This machine's PATH means nothing on another, where a job is bound with the daemon's. */
export function bindingEnvironment({ remote }: Attendance): Record<string, string> | undefined {
  return remote ? undefined : definingEnvironment();
}

export async function createSession(host: Attendance, cwd: string) {
  return (await host.send({ label: `Open a session on ${cwd}`, method: 'sessions.create', params: { cwd } })).session;
}

export async function createTask(host: Attendance, session_id: string, plan: PlanInput): Promise<Task> {
  const params = { session_id, plan };
  return (await host.send({ label: `Give ${session_id} its task`, method: 'tasks.create', params, session_id })).task;
}

/** The action that binds a task at the revision that the caller has. */
export function jobCreation(host: Attendance, task: Task, choices: { name?: string; max_steps?: number } = {}) {
  return {
    label: `Create the job ${choices.name ?? `of ${task.id}`}`,
    method: 'jobs.create',
    params: { task_id: task.id, revision: task.revision, environment: bindingEnvironment(host), ...choices },
    session_id: task.session_id,
  } as const;
}
