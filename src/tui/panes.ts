import type { Attendance } from '../client/attendance.js';
import { pageOf } from '../display/page-of.js';
import type { Page } from '../protocol/method.js';
import { definitionRow, entryRow, itemRow, jobRow, occurrenceRow, type Row, savedRow, sessionRow } from './rows.js';

/** A list that is read a page at a time. */
export interface Source {
  /** Set for one that is not the usual list of its pane. */
  title?: string;
  /** What to say when there is nothing in it. */
  empty: string;
  read(host: Attendance, offset: number): Promise<Page<Row>>;
}

function source<Item>(
  empty: string,
  read: (host: Attendance, offset: number) => Promise<Page<Item>>,
  toRow: (item: Item) => Row,
): Source {
  return {
    empty,
    async read(host, offset) {
      const { items, next_offset } = await read(host, offset);
      return { items: items.map(toRow), next_offset };
    },
  };
}

async function readOutbox({ courier }: Attendance, offset: number) {
  return pageOf(courier.entries().reverse(), offset);
}

export const sources = {
  Inbox: source('The inbox is empty.', ({ client }, offset) => client.query('inbox.list', { offset }), itemRow),
  Runs: source(
    'Nothing has run yet. Press N to create a job.',
    ({ client }, offset) => client.query('occurrences.list', { offset }),
    occurrenceRow,
  ),
  Jobs: source(
    'There are no jobs. Press N to create one.',
    ({ client }, offset) => client.query('jobs.list', { offset }),
    jobRow,
  ),
  Schedules: source(
    'There are no schedules. Press S to add one.',
    ({ client }, offset) => client.query('schedules.list', { offset }),
    definitionRow,
  ),
  Queue: source(
    'The queue is empty. `sal queue submit` adds to it.',
    ({ client }, offset) => client.query('queue.list', { offset }),
    entryRow,
  ),
  Outbox: source('The outbox is empty: every action has been confirmed.', readOutbox, savedRow),
};

export type PaneName = 'Home' | keyof typeof sources;

export const paneNames = ['Home', ...Object.keys(sources)] as PaneName[];

export const sessions = source(
  'There are no sessions.',
  ({ client }, offset) => client.query('sessions.list', { offset }),
  sessionRow,
);

export const unresolvedRuns = source(
  'No run is unresolved.',
  ({ client }, offset) => client.query('occurrences.list', { offset, unresolved: true }),
  occurrenceRow,
);

export const wholeInbox: Source = {
  ...source('The inbox is empty.', ({ client }, offset) => client.query('inbox.list', { offset, all: true }), itemRow),
  title: 'With acknowledged and resolved items',
};

export function occurrencesOf({ id: definition_id, name }: { id: string; name: string }): Source {
  const read = ({ client }: Attendance, offset: number) =>
    client.query('schedules.occurrences', { definition_id, offset });
  return { ...source('It has not run yet.', read, occurrenceRow), title: `Occurrences of ${name}` };
}
