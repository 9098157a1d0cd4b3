import { SalError } from '../base/errors.js';
import * as z from '../base/zod.js';
import type { Operation } from '../protocol/approvals.js';
import type { FailureDetails, InboxItem } from '../protocol/inbox.js';
import type { Plan } from '../protocol/plan.js';
import type { Binding, BoundWorkspace, Charges, Extensions, Occurrence, RunResult } from '../protocol/records.js';
import type { Layer } from '../workspace/layers.js';

/** Reads a JSON column of the ledger. Undefined means that it is damaged: not JSON, or not of its shape. */
export type Column<Value> = (text: string | null) => Value | undefined;

/** A shape names what readers rely on. The value comes back as it was stored, with any fields that a newer build added. */
export function column<Value>(shape: z.ZodType): Column<Value> {
  const ofNull = shape.safeParse(null).success ? (null as Value) : undefined;
  /** A run reads the same plan and binding many times. */
  let lastSound: string | undefined;
  return (text) => {
    if (text === null) {
      return ofNull;
    }
    try {
      const value = JSON.parse(text);
      if (text !== lastSound && !shape.safeParse(value).success) {
        return undefined;
      }
      lastSound = text;
      return value;
    } catch {
      return undefined;
    }
  };
}

/** The refusal of work that a damaged column governs. A column that only describes is shown as empty instead. */
export function damagedRecord(what: string, hint: string): SalError {
  return new SalError('damaged', `The ledger's record of ${what} is damaged.`, hint);
}

const text = z.string();
const texts = z.array(text);
const amounts = z.record(text, z.number());
const anyObject = z.object({});

const plan = z.object({
  constraints: texts,
  steps: z.array(z.object({ key: text, checks: texts })).min(1),
  acceptance: z.array(z.object({ key: text })),
  deliverables: texts,
  protect: texts,
  env: anyObject,
  workspace: z.object({ exclude: texts }),
  limits: z.object({ runtime_ms: z.number(), verification_runs: z.number() }),
});

const workspace = z.object({ source: text, tree_digest: text.nullable(), files: z.number(), bytes: z.number() });

export const bindingShape = z.object({
  plan,
  workspace,
  executor: z.object({ name: text }),
  environment: anyObject,
  max_steps: z.number(),
});

const result = z.object({
  tree_digest: text.nullable(),
  artifact: text.nullable(),
  changes: z.array(z.object({ path: text, change: text })),
  deliverables: z.array(z.object({ path: text })),
  protected_changes: texts,
});

export const stored = {
  object: column<Record<string, unknown>>(anyObject),
  anything: column<unknown>(z.unknown()),
  texts: column<string[]>(texts),
  plan: column<Plan>(plan),
  amounts: column<Charges & Extensions>(amounts),
  binding: column<Binding>(bindingShape),
  workspace: column<BoundWorkspace | null>(workspace.nullable()),
  result: column<RunResult | null>(result.nullable()),
  outputs: column<Occurrence['outputs']>(
    z.object({ artifact: text.nullable(), files: z.number(), warnings: texts }).nullable(),
  ),
  exception: column<Occurrence['exception']>(z.object({ reason: text, missing: texts }).nullable()),
  failure: column<Occurrence['failure']>(z.object({ reason: text, message: text.nullable() }).nullable()),
  checkOutputs: column<Record<string, string> | null>(z.record(text, text).nullable()),
  layers: column<Layer[]>(z.array(z.object({ path: text, artifact: text, madeIn: text.nullable() }))),
  processes: column<{ pid: number; identity: string | null }[]>(
    z.array(z.object({ pid: z.int().min(2), identity: text.nullable() })),
  ),
  operation: column<Operation>(z.object({ kind: text, title: text, command: text.nullable(), paths: texts })),
  failureDetails: column<FailureDetails>(z.object({ output: text })),
  item: column<InboxItem>(z.object({ id: text, kind: text, title: text, detail: text, commands: texts })),
};
