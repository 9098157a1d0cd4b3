import * as z from '../base/zod.js';
import { id, offset, type Page, query } from './method.js';
import type { Occurrence } from './records.js';
import type { Definition, SlotReceipt } from './schedules.js';

export interface Span {
  from: number;
  to: number;
}

/** A run, or the worst of `count` short ones that began within the same five minutes. */
export interface Mark extends Pick<Occurrence, 'id' | 'name' | 'state' | 'reason'>, Span {
  count: number;
}

export interface Lane {
  /** Null for the runs that belong to no schedule. */
  schedule: Pick<Definition, 'id' | 'name' | 'status' | 'schedule'> | null;
  marks: Mark[];
  skipped: SlotReceipt[];
  /** The slots to come, a quarter of an hour apart at least. */
  slots: number[];
}

export interface Timeline extends Page<Lane>, Span {
  now: number;
  /** When no daemon ran. */
  downtime: Span[];
}

export interface RunFigures extends Pick<Occurrence, 'id' | 'state' | 'reason'> {
  started_at: number;
  runtime_ms: number;
  /** What its agent's turns are reported or estimated to have cost. Null if none is. */
  cost_usd: number | null;
}

export const timelineMethods = {
  /** The last day and the next. Schedules that are failing or held up come first, and the rest by name. */
  'timeline.read': query({ offset }).returns<Timeline>(),
  /** The latest runs of a schedule that have started and stopped, oldest first. */
  'schedules.figures': query({ definition_id: id, limit: z.int().min(1).max(1000).default(60) }).returns<{
    items: RunFigures[];
  }>(),
};
