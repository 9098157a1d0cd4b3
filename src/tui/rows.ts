import { formatDuration } from '../base/quantities.js';
import type { OutboxEntry } from '../client/outbox.js';
import { stateCell } from '../display/format.js';
import { runningTime } from '../display/runs.js';
import type { InboxItem } from '../protocol/inbox.js';
import type { Entry } from '../protocol/queue.js';
import type { Job, Occurrence, Session } from '../protocol/records.js';
import type { Definition } from '../protocol/schedules.js';
import { isStuck } from '../runs/life/states.js';
import { dim, glyph, type Line, plain, relativeTime, type Span } from './text.js';
import { timingText } from './timing.js';

/** The record that a row stands for. */
export interface Subject {
  session_id?: string | null;
  definition_id?: string | null;
  item?: InboxItem;
  entry?: Entry;
  saved?: OutboxEntry;
}

export interface Row {
  key: string;
  mark: Span;
  name: string;
  /** Between the name and the time. */
  facts: Line;
  /** Worked out when it is drawn, because it changes by the second. */
  time(): string;
  /** Null for a row that can't be selected. */
  subject: Subject | null;
  /** In the margin of the home pane. */
  heading?: Span;
}

const outcomesShown = 10;
/** A run's recorded running time lags by seconds. A gap this short is taken for that, so that its timer stays even. */
const recordingLagMs = 15_000;

export function noteRow(key: string, note: string): Row {
  return { key, mark: plain(' '), name: note, facts: [], time: () => '', subject: null };
}

export function itemRow(item: InboxItem): Row {
  const isPressing = item.needs_action && item.state === 'open';
  return {
    key: item.id,
    mark: isPressing ? { text: '!', colour: 'yellow' } : dim('·'),
    name: item.title,
    facts: item.state === 'open' ? [] : [dim(item.state)],
    time: () => relativeTime(item.raised_at),
    subject: { item, session_id: item.session_id, definition_id: item.definition_id },
  };
}

export function occurrenceRow(occurrence: Occurrence): Row {
  const { id, name, state, session_id, definition_id, ended_at, created_at } = occurrence;
  return {
    key: id,
    mark: glyph(state),
    name,
    facts: [stateCell(occurrence)],
    time: state === 'running' ? timerOf(occurrence) : () => relativeTime(ended_at ?? created_at),
    subject: { session_id, definition_id },
  };
}

/** Counts a run's running time, which leaves out its waits. */
function timerOf(run: Occurrence): () => string {
  const started = run.started_at ?? run.created_at;
  const withoutWaits = Date.now() - (runningTime(run) ?? Infinity);
  const from = withoutWaits - started > recordingLagMs ? withoutWaits : started;
  return () => formatDuration(Math.max(1000, Date.now() - from));
}

export function jobRow(job: Job): Row {
  const { id, name, state, session_id, created_at } = job;
  const time = () => relativeTime(created_at);
  return { key: id, mark: glyph(state), name, facts: [stateCell(job)], time, subject: { session_id } };
}

export function sessionRow({ id, cwd, controlled, created_at }: Session): Row {
  const time = () => relativeTime(created_at);
  return {
    key: id,
    mark: plain(controlled ? '●' : '○'),
    name: cwd,
    facts: [dim(id)],
    time,
    subject: { session_id: id },
  };
}

/** The latest outcomes, oldest first. */
function outcomeStrip({ recent }: Definition): Line {
  const outcomes = recent.slice(0, outcomesShown).reverse();
  return [dim('·'.repeat(outcomesShown - outcomes.length)), ...outcomes.map(({ state }) => glyph(state))];
}

export function definitionRow(definition: Definition): Row {
  const { id, name, status, schedule, next_slot, held_by, session_id } = definition;
  const isHeld = held_by !== null && isStuck(held_by);
  const next = () => (next_slot === null ? '' : relativeTime(next_slot));
  return {
    key: id,
    mark: glyph(isHeld ? 'blocked' : status),
    name,
    facts: [...outcomeStrip(definition), dim(` ${timingText(schedule)}`)],
    time: () => (status !== 'active' ? status : isHeld ? 'held up' : definition.scope_changed ? 'will block' : next()),
    subject: { session_id, definition_id: id },
  };
}

export function entryRow(entry: Entry): Row {
  return {
    key: entry.id,
    mark: glyph(entry.state),
    name: `${entry.action} ${entry.node ?? ''}`,
    facts: [stateCell(entry)],
    time: () => relativeTime(entry.finished_at ?? entry.created_at),
    subject: { entry },
  };
}

export function savedRow(saved: OutboxEntry): Row {
  return {
    key: saved.id,
    mark: glyph(saved.error ? 'failed' : 'queued'),
    name: saved.label,
    facts: [
      saved.error ? { text: `rejected (${saved.error.code})`, colour: 'red' } : { text: 'unsent', colour: 'yellow' },
    ],
    time: () => relativeTime(saved.created_at),
    subject: { saved },
  };
}
