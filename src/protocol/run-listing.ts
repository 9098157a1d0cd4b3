import { limits } from '../base/limits.js';
import { occurrenceStates } from '../base/occurrence-states.js';
import * as z from '../base/zod.js';
import { absolutePath, id, label, offset, type Page, query } from './method.js';
import type { Occurrence } from './records.js';

const instant = z.int().min(0);

/** A run is listed if it passes every one that is given. */
const runFilter = {
  unresolved: z.boolean().default(false),
  /** In any of these states. */
  states: z.array(z.enum(occurrenceStates)).min(1).optional(),
  /** Of the schedule with this name or id, or of one that it replaced or was replaced by. */
  schedule: id.optional(),
  /** Of this directory, or of one below it. */
  cwd: absolutePath.optional(),
  /** Started at or after `since`, and before `until`. A run that has not started counts from its creation. */
  since: instant.optional(),
  until: instant.optional(),
  /** Has this text, in any case, in its id, name, key, reason, message or directory. */
  search: label.optional(),
};

export type RunFilter = z.input<z.ZodObject<typeof runFilter>>;

export type ListedRun = Occurrence & { cwd: string };

/** What a run is named for, where that bears on which runs a name may mean. */
const runPurposes = ['apply', 'accept'] as const;

export type RunPurpose = (typeof runPurposes)[number];

export interface NamedRun {
  occurrence_id: string;
  /** For a person who may have meant another run. */
  note?: string;
}

export const runListingMethods = {
  /** Newest first. */
  'occurrences.list': query({
    offset,
    limit: z.int().min(1).max(limits.longestPage).default(limits.pageItems),
    ...runFilter,
  }).returns<Page<ListedRun>>(),
  /** The run that a person means by an id, the start of one, a schedule's name, or `last` typed in `cwd`. */
  'occurrences.resolve': query({
    run: id,
    cwd: absolutePath.optional(),
    purpose: z.enum(runPurposes).optional(),
  }).returns<NamedRun>(),
};
