import { posix } from 'node:path';
import { limits } from '../base/limits.js';
import * as z from '../base/zod.js';
import { label, positive, text } from './method.js';
import { inMilliseconds, retry, size, timeLimit, timeout } from './plan-times.js';
import { secretNames } from './secrets.js';

const key = z.string().regex(/^\w[\w.:-]{0,63}$/, 'must be up to 64 letters, digits, or the characters . _ : -');

/** YAML reads `8080` as a number and `true` as a boolean. Whole numbers and booleans spell the same as text. */
export const word = z
  .union([text, z.int(), z.boolean()], 'must be text; put it in quotes')
  .transform(String)
  .pipe(z.string());

const script = text.refine((value) => value.trim() !== '', 'must not be empty');

export const command = z
  .union([script, z.boolean().transform(String), z.array(word).min(1).max(4096)], {
    error: 'must be a line for /bin/sh, or a list of arguments; in YAML, quote a command that contains ": "',
  })
  .refine((value) => value[0] !== '', 'must name a program');

const innerPath = text
  .min(1)
  .refine((path) => !path.startsWith('/') && !path.split('/').includes('..'), 'must be a path inside the workspace')
  .transform((path) => posix.normalize(path).replace(/\/$/, ''))
  .pipe(z.string());

export const variableName = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, 'must be the name of an environment variable')
  .refine((name) => !name.startsWith('SAL_'), 'names that begin with SAL_ are reserved');

export const modelName = word.pipe(z.string().min(1).max(256));

const step = z
  .strictObject({
    key: key.optional(),
    command: command.optional(),
    /** For the plan's agent, in place of a command. */
    instruction: script.optional(),
    /** A Markdown file of the workspace whose body and tool lists govern the agent in this step. */
    role: innerPath.optional(),
    max_turns: positive.max(1000).optional(),
    model: modelName.optional(),
    cwd: innerPath.optional(),
    ...timeout,
    checks: z.array(key).max(limits.planChecks).default([]),
    retry: retry.optional(),
  })
  .transform(inMilliseconds('timeout'));

const check = z
  .strictObject({
    key: key.optional(),
    command,
    cwd: innerPath.optional(),
    ...timeout,
  })
  .transform(inMilliseconds('timeout'));

const defaultRuntimeMs = 3_600_000;

const writtenLimits = z.strictObject({
  runtime: timeLimit.optional(),
  runtime_ms: positive.optional(),
  /** For each attempt. */
  memory: size.optional(),
  /** On the growth of the root. */
  disk: size.optional(),
  requests: positive.default(64),
  tokens: positive.default(2_000_000),
  cost_usd: z.number().positive().optional(),
  concurrency: positive.default(3),
  verification_runs: positive.default(32),
});

export const plainPattern = innerPath.refine((path) => !/^!(?!\()/.test(path), "can't be negated");

/** Read as a name, `!src/keys` would match nothing, and leave open what it was meant to close. */
const allowedPath = innerPath.refine(
  (path) => !/^!(?!\()/.test(path),
  "can't be negated; list exceptions under `protect`",
);
const taskLimits = writtenLimits
  .transform(inMilliseconds('runtime'))
  .transform(({ runtime_ms = defaultRuntimeMs, ...others }) => ({ runtime_ms, ...others }));

const locks = z
  .array(word.pipe(key))
  .max(16)
  .transform((names) => [...new Set(names)]);

const patterns = z.array(innerPath).max(256).default([]);

/** One file or directory, which a root may be given in place of its capture's. */
const layerPath = innerPath
  .refine((path) => path !== '.' && !/(^|\/)\.git(\/|$)/.test(path), "can't be the whole workspace, or git's data")
  .refine((path) => !/[*?\n]/.test(path), 'must be one path, not a pattern')
  .refine((path) => !/^~(\/|$)/.test(path), 'must be a path inside the workspace, not in the home directory');

const cache = z.strictObject({ path: layerPath, key_files: patterns, fill: command });

/** A plan as it is written. `plan` adds the keys that were left out, and the checks across fields. */
export const planFile = z.strictObject({
  $schema: z.string().optional(),
  version: z.literal(1, 'must be 1; this build of sal knows no other plan format').default(1),
  objective: text.optional(),
  constraints: z.array(text).max(256).default([]),
  agent: label.optional(),
  /** One that the agent offers. A step's own comes first. */
  model: modelName.optional(),
  on_quota: z.enum(['wait', 'fail'], 'must be "wait" or "fail"').optional(),
  /** The deliverable that the agent's last answer becomes. */
  report: layerPath.optional(),
  /** Filled once for each content of `key_files`. Each run gets a private copy. */
  caches: z.array(cache).max(32).optional(),
  /** Handed from a schedule's last successful run to its next. */
  carry: z.array(layerPath).max(32).optional(),
  setup: command.optional(),
  when: command.optional(),
  steps: z.array(step).min(1, 'needs at least one step').max(limits.planSteps),
  acceptance: z.array(check).max(limits.planChecks).default([]),
  deliverables: patterns,
  /** Kept whatever the outcome. */
  outputs: z.array(innerPath).max(256).optional(),
  protect: patterns,
  /** All that may change. */
  only: z.array(allowedPath).max(256).optional(),
  verify: z.literal('clean', 'must be "clean", or be left out').optional(),
  env: z.record(variableName, word).default({}),
  secrets: secretNames.optional(),
  workspace: z
    .strictObject({
      exclude: z.array(text.min(1)).max(256).default([]),
      gitignore: z.boolean().default(false),
    })
    .prefault({}),
  limits: taskLimits.prefault({}),
  /** Each has one holder at a time on this host. */
  locks: locks.optional(),
  /** Higher is served first. */
  priority: z.int().min(-1_000_000).max(1_000_000).optional(),
  policy: label.optional(),
  executor: label.default('process'),
  connector: label.optional(),
  /** Turns on the `readable` option of git-branch for this plan. */
  branch: z
    .literal('readable', 'must be "readable", or be left out; a connector\'s `branchPrefix` sets how names begin')
    .optional(),
});

function withKeys<Item extends { key?: string }>(items: Item[], prefix: string) {
  return items.map((item, index) => ({ ...item, key: item.key ?? `${prefix}-${index + 1}` }));
}

function withReport(paths: string[], report?: string): string[] {
  return report === undefined || paths.includes(report) ? paths : [...paths, report];
}

function stepFaults(written: z.output<typeof step>): [field: string, fault: string][] {
  const isForAgent = written.instruction !== undefined;
  if (!isForAgent && written.command === undefined) {
    return [['command', 'is required, unless the step has an instruction']];
  }
  if (isForAgent && written.retry?.on_exit) {
    return [['retry', "can't have on_exit, because an instruction has no exit code"]];
  }
  const foreign = isForAgent ? (['command', 'cwd'] as const) : (['role', 'max_turns', 'model'] as const);
  const fault = isForAgent ? "can't go with an instruction" : 'needs a step with an instruction';
  return foreign.filter((field) => written[field] !== undefined).map((field) => [field, fault]);
}

export function hasAgentStep({ steps }: { steps: { instruction?: string }[] }): boolean {
  return steps.some(({ instruction }) => instruction !== undefined);
}

/** The paths of a plan's caches, and then those that it carries. */
export function layerPathsOf({ caches = [], carry = [] }: { caches?: { path: string }[]; carry?: string[] }): string[] {
  return [...caches.map(({ path }) => path), ...carry];
}

/** Whether a root gets anything but its capture before the first step. */
export function hasSetup(plan: Pick<Plan, 'setup' | 'caches' | 'carry'>): boolean {
  return plan.setup !== undefined || layerPathsOf(plan).length > 0;
}

export const plan = planFile
  .transform(({ $schema, ...written }) => ({
    ...written,
    steps: withKeys(written.steps, 'step'),
    acceptance: withKeys(written.acceptance, 'check'),
    deliverables: withReport(written.deliverables, written.report),
    ...(written.only && { only: withReport(written.only, written.report) }),
  }))
  .superRefine((parsed, context) => {
    const refuse = (path: PropertyKey[], message: string) => context.addIssue({ code: 'custom', path, message });
    for (const list of ['steps', 'acceptance'] as const) {
      const keys = parsed[list].map((item) => item.key);
      for (const [index, itemKey] of keys.entries()) {
        if (keys.indexOf(itemKey) < index) {
          refuse([list, index, 'key'], `"${itemKey}" is used twice`);
        }
      }
    }
    const layered = layerPathsOf(parsed);
    const cached = parsed.caches?.length ?? 0;
    for (const [index, path] of layered.entries()) {
      const overlaps = (other: string) => `${path}/`.startsWith(`${other}/`) || other.startsWith(`${path}/`);
      const other = layered.slice(0, index).find(overlaps);
      if (other !== undefined) {
        const field = index < cached ? ['caches', index, 'path'] : ['carry', index - cached];
        refuse(field, `overlaps "${other}", which is cached or carried already`);
      }
    }
    if (parsed.agent === undefined && hasAgentStep(parsed)) {
      refuse(['agent'], 'is needed by steps that have an instruction; `sal agents list` shows the routes');
    }
    for (const field of ['model', 'on_quota', 'report'] as const) {
      if (parsed[field] !== undefined && !hasAgentStep(parsed)) {
        refuse([field], 'needs a step with an instruction');
      }
    }
    for (const [index, written] of parsed.steps.entries()) {
      for (const [field, fault] of stepFaults(written)) {
        refuse(['steps', index, field], fault);
      }
      for (const name of written.checks.filter((name) => !parsed.acceptance.some((known) => known.key === name))) {
        refuse(['steps', index, 'checks'], `no check under acceptance has the key "${name}"`);
      }
    }
  });

export type PlanInput = z.input<typeof plan>;
export type Plan = z.output<typeof plan>;
export type Step = Plan['steps'][number];
export type Check = Plan['acceptance'][number];
export type Cache = z.output<typeof cache>;
export type Command = z.output<typeof command>;
export type TaskLimits = Plan['limits'];
