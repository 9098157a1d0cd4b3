import type { InboxItem } from '../protocol/inbox.js';
import type { Page } from '../protocol/method.js';
import type { Job, Occurrence, Session, Task } from '../protocol/records.js';
import { isStuck } from '../runs/life/states.js';
import type { SalClient } from './client.js';

export interface SessionView {
  session: Session;
  task: Task | null;
  job: Job | null;
  occurrence: Occurrence | null;
  /** Its open inbox items. */
  inbox: Page<InboxItem>;
}

/** A session with every record that belongs to it. */
export async function readSession(client: SalClient, session_id: string): Promise<SessionView> {
  const [{ session }, inbox] = await Promise.all([
    client.query('sessions.inspect', { session_id }),
    client.query('inbox.list', { session_id }),
  ]);
  if (session.task_id === null) {
    return { session, inbox, task: null, job: null, occurrence: null };
  }
  const { task, occurrence } = await client.query('tasks.inspect', { task_id: session.task_id });
  const bound = task.job_id === null ? null : await client.query('jobs.inspect', { job_id: task.job_id });
  return { session, inbox, task, occurrence, job: bound?.job ?? null };
}

/** Whether a run will go on without anything from a person but, perhaps, an answer to an approval. */
export function isUnderWay({ occurrence, task }: Pick<SessionView, 'occurrence' | 'task'>): boolean {
  const isMidAttempt = occurrence?.state === 'waiting' && task?.attempts.at(-1)?.state === 'dispatched';
  return occurrence?.resolved_at === null && (isMidAttempt || !isStuck(occurrence));
}
