import type { SalClient } from '../client/client.js';
import { readSession } from '../client/session-view.js';
import type { Overview } from '../protocol/daemon.js';
import { isStuck } from '../runs/life/states.js';
import { definitionRow, itemRow, jobRow, noteRow, occurrenceRow, type Row, sessionRow } from './rows.js';
import { dim } from './text.js';

interface Section {
  heading: string;
  empty: string;
  rows: Row[];
  /** There is always more of it, which goes without saying. */
  isEndless?: boolean;
}

/** What needs a person, what is running, what is next and what has ended, each with a fair share of the lines. */
export async function readHome(client: SalClient, overview: Overview, sessionId: string | null, lines: number) {
  const [inbox, held] = await Promise.all([
    client.query('inbox.list', {}),
    sessionId === null ? null : readSession(client, sessionId),
  ]);
  const pressing = inbox.items.filter((item) => item.needs_action);
  const others = overview.unresolved.filter(({ id }) => !pressing.some((item) => item.occurrence_id === id));
  const running = others
    .filter((run) => !isStuck(run))
    .sort((a, b) => (a.started_at ?? Infinity) - (b.started_at ?? Infinity));
  const own = held && { ...(held.job ? jobRow(held.job) : sessionRow(held.session)), key: held.session.id };
  const sections: Section[] = [
    ...(own ? [{ heading: 'Session', empty: '', rows: [own] }] : []),
    {
      heading: 'Needs you',
      empty: 'Nothing',
      rows: [...pressing.map(itemRow), ...others.filter(isStuck).map(occurrenceRow)],
    },
    { heading: 'Running', empty: 'Nothing. Press N to create a job.', rows: running.map(occurrenceRow) },
    { heading: 'Next', empty: 'Nothing. Press S to add a schedule.', rows: overview.upcoming.map(definitionRow) },
    { heading: 'Recent', empty: 'Nothing yet', rows: overview.recent.map(occurrenceRow), isEndless: true },
  ];
  const shares = shareOut(sections, lines);
  return sections.flatMap((section, index) => rowsOf(section, shares[index] ?? 1));
}

/** One line each, and then one more in turn to those that can use it. */
function shareOut(sections: Section[], lines: number): number[] {
  const shares = sections.map(() => 1);
  let spare = lines - sections.length;
  for (let share = 2; share <= lines; share++) {
    for (const [index, { rows }] of sections.entries()) {
      if (spare > 0 && rows.length >= share) {
        shares[index] = share;
        spare--;
      }
    }
  }
  return shares;
}

function rowsOf({ heading, empty, rows, isEndless }: Section, share: number): Row[] {
  const margin = [
    { text: heading, colour: 'bold' as const },
    ...(rows.length > share && !isEndless ? [dim('and more')] : []),
  ];
  const shown = rows.length === 0 ? [noteRow(heading, empty)] : rows.slice(0, share);
  return shown.map((row, index) => ({ ...row, heading: margin[index] ?? dim('') }));
}
