import * as z from '../base/zod.js';
import { positive, text } from './method.js';
import { modelName, variableName } from './plan.js';

/** A week's allowance, and a day to spare. */
export const longestQuotaWaitMs = 8 * 86_400_000;

/** An entry under `agents` in settings: how to start an agent that speaks ACP on its standard input and output. */
export const agentRoute = z.strictObject({
  command: z
    .array(text)
    .min(1)
    .max(256)
    .refine(([program]) => program !== '', 'must name a program'),
  env: z.record(variableName, text).default({}),
  /** Names only. */
  secrets: z.array(variableName).max(64).default([]),
  /** One of the agent's session modes, chosen before the first turn. */
  mode: text.min(1).optional(),
  /** One that the agent offers. A plan's comes first. */
  model: modelName.optional(),
  startTimeoutMs: positive.default(60_000),
  /** How long the agent may be silent in a turn, while it waits for nothing. */
  idleTimeoutMs: positive.default(900_000),
  /** Reserved before each turn, and charged for a turn whose use the agent doesn't report. */
  turnTokens: positive.default(50_000),
  turnCostUsd: z.number().positive().default(0.5),
  /** How many tool calls that reservation covers. A longer turn with no report has to reserve it again. */
  turnToolCalls: positive.default(25),
  /** Whether tokens read from the provider's cache count against `tokens`. They do unless this is false. */
  countCacheReads: z.boolean().optional(),
  /** The first wait for a quota whose reset time is unknown, and the longest that a step waits in all. */
  quotaDelayMs: positive.max(longestQuotaWaitMs).optional(),
  quotaWaitMs: positive.max(longestQuotaWaitMs).optional(),
});

const toolKinds = ['read', 'edit', 'delete', 'move', 'search', 'execute', 'think', 'fetch', 'switch_mode', 'other'];

/** A pattern is `KIND:SUBJECT`, or else a command. */
export function splitPattern(pattern: string): { kind: string; subject: string } {
  const [, kind = 'execute', subject = pattern] = /^(\w+):\s*(.*)$/s.exec(pattern) ?? [];
  return { kind, subject };
}

/** A kind or a tool's name by itself, or a role file's `Bash(…)`. Each would be taken for a command. */
const toolName = new RegExp(
  `^(${toolKinds.join('|')}|Bash|Read|Edit|Write|Grep|Glob|WebFetch|WebSearch|\\w+\\(.+\\))$`,
  's',
);

/** One that could never match is refused, or it would leave a denial silently undone. */
const policyPattern = text
  .trim()
  .min(1)
  .max(4096)
  .refine(
    (pattern) => {
      const { kind, subject } = splitPattern(pattern);
      return toolKinds.includes(kind) && subject !== '' && !toolName.test(pattern);
    },
    `must be a command, such as "git diff *", or KIND:SUBJECT, such as "fetch:*", with one of the kinds ${toolKinds.join(', ')}`,
  );

export const policyPatterns = z.array(policyPattern).max(256);

/** An entry under `policies` in settings. */
export const agentPolicy = z.strictObject({
  allow: policyPatterns.default([]),
  ask: policyPatterns.default([]),
  deny: policyPatterns.default([]),
  otherwise: z.enum(['ask', 'deny', 'allow']).default('ask'),
  /** Whether each command of a pipeline or a list is judged by itself. */
  pipelines: z.boolean().optional(),
  /** Whether programs that only read and print, such as grep and tail, are allowed inside the root. */
  filters: z.boolean().optional(),
  approvalTimeoutMs: positive.max(30 * 86_400_000).default(3_600_000),
});

/** The most that the runs of one schedule may use together in a day. */
export const dailyCap = z.strictObject({
  requests: positive.optional(),
  tokens: positive.optional(),
  cost_usd: z.number().positive().optional(),
});

export type AgentRoute = z.output<typeof agentRoute>;
export type NamedRoute = AgentRoute & { name: string };
export type AgentPolicy = z.output<typeof agentPolicy>;
export type DailyCap = z.output<typeof dailyCap>;
