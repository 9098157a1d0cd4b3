import * as z from '../base/zod.js';
import { id, mutation, offset, type Page, query, text } from './method.js';
import { command, variableName } from './plan.js';
import type { Occurrence } from './records.js';
import { secretNames } from './secrets.js';

const branchPrefix = z
  .string()
  .regex(/^(\w[\w-]*[/.])*(\w[\w-]*)?$/, 'must be the start of a branch name, such as "sal/"')
  .refine((prefix) => !prefix.includes('.lock/'), 'must not contain ".lock/"');

/** An entry under `connectors` in settings. */
export const connector = z
  .strictObject({
    command: command.optional(),
    /** Exits 0 if the effect happened, and 1 if it did not. */
    lookup: command.optional(),
    builtin: z.literal('git-branch').optional(),
    branchPrefix: branchPrefix.optional(),
    /** Whether git-branch names a branch after its change, and publishes the same change on the same base only once. */
    readable: z.boolean().optional(),
    /** Whether git-branch signs its commit, with the key and the format that git's settings name. */
    sign: z.boolean().optional(),
    /** Whether a person must approve each publication. */
    approval: z.boolean().default(false),
    approvalTimeoutMs: z.int().min(1).default(86_400_000),
    timeoutMs: z.int().min(1).default(300_000),
    env: z.record(variableName, text).default({}),
    secrets: secretNames.default([]),
  })
  .refine(
    (entry) => (entry.command === undefined) !== (entry.builtin === undefined),
    'needs `command` or `builtin`, and not both',
  )
  .refine((entry) => !(entry.builtin && entry.lookup), 'a builtin connector has its own `lookup`')
  .refine((entry) => entry.builtin || entry.branchPrefix === undefined, '`branchPrefix` is for the builtin git-branch')
  .refine((entry) => entry.builtin || entry.readable === undefined, '`readable` is for the builtin git-branch')
  .refine((entry) => entry.builtin || entry.sign === undefined, '`sign` is for the builtin git-branch');

export type Connector = z.output<typeof connector>;

/** The one call of an occurrence's connector. */
export interface Effect {
  id: string;
  /** Also the idempotency key. */
  occurrence_id: string;
  connector: string;
  state: 'dispatched' | 'unknown' | 'happened' | 'not_happened';
  /** Whether the connector's lookup is due or running. */
  looking_up: boolean;
  /** What is known, in words. */
  detail: string | null;
  settled_by: 'connector' | 'lookup' | 'operator' | null;
  created_at: number;
  settled_at: number | null;
}

export interface EffectRecords {
  effect: Effect;
  occurrence: Occurrence;
}

/** Each `effect_id` may also be the id of the effect's occurrence. */
export const effectMethods = {
  'effects.list': query({ offset, unsettled: z.boolean().default(false) }).returns<Page<Effect>>(),
  'effects.inspect': query({ effect_id: id }).returns<EffectRecords>(),
  'effects.resolve': mutation({ effect_id: id, happened: z.boolean() }).returns<EffectRecords>(),
  /** Has the connector's lookup run again. `occurrences.wait` returns once it has. */
  'effects.lookup': mutation({ effect_id: id }).returns<EffectRecords>(),
};
