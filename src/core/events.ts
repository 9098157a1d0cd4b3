import { limits } from '../base/limits.js';
import type { Page } from '../protocol/method.js';
import type { LedgerEvent, Occurrence } from '../protocol/records.js';
import type { Core } from './core.js';
import { readPage } from './pages.js';
import { stored } from './stored-json.js';

type EventRow = Omit<LedgerEvent, 'data'> & { data: string };

export type EventOwner = Pick<Occurrence, 'id' | 'task_id'>;

interface Subject {
  task_id?: string | null;
  occurrence_id?: string | null;
}

export function recordEvent(core: Core, type: string, subject: Subject, data: object = {}): void {
  core.ledger.run(
    'INSERT INTO events (at, type, task_id, occurrence_id, data) VALUES (?, ?, ?, ?, ?)',
    core.clock.now(),
    type,
    subject.task_id ?? null,
    subject.occurrence_id ?? null,
    JSON.stringify(data),
  );
  core.ledger.afterCommit(() => {
    core.wakeups.announce('events');
    core.wakeups.announce(subject.occurrence_id ?? 'events');
  });
}

export function recordRunEvent(core: Core, type: string, { id, task_id }: EventOwner, data: object): void {
  recordEvent(core, type, { task_id, occurrence_id: id }, data);
}

/** The events after a cursor, oldest first, or without one the latest. `cursor` is where to go on from. */
export function readEvents({ ledger }: Core, after?: number, taskId?: string) {
  const ofTask = taskId === undefined ? '? IS NULL' : 'task_id = ?';
  const rows =
    after === undefined
      ? ledger
          .all<EventRow>(`SELECT * FROM events WHERE ${ofTask} ORDER BY seq DESC LIMIT ?`, taskId, limits.pageItems)
          .reverse()
      : ledger.all<EventRow>(
          `SELECT * FROM events WHERE ${ofTask} AND seq > ? ORDER BY seq LIMIT ?`,
          taskId,
          after,
          limits.eventPageItems,
        );
  return { items: rows.map(toEvent), cursor: rows.at(-1)?.seq ?? after ?? 0 };
}

export function taskHistory({ ledger }: Core, taskId: string, offset: number): Page<LedgerEvent> {
  const sql = 'SELECT * FROM events WHERE task_id = ? ORDER BY seq DESC';
  return readPage(ledger, { sql, parameters: [taskId], offset }, toEvent);
}

function toEvent(row: EventRow): LedgerEvent {
  return { ...row, data: stored.object(row.data) ?? {} };
}
