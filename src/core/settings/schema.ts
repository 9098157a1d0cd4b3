import * as z from '../../base/zod.js';
import { agentPolicy, agentRoute } from '../../protocol/agent-settings.js';
import { connector } from '../../protocol/effects.js';
import { executorProfile } from '../../protocol/executor-profile.js';
import { label, positive } from '../../protocol/method.js';
import { heartbeatSettings, notifySettings } from './notify-settings.js';
import { queueSettings } from './queue-settings.js';
import { retentionSettings } from './retention-settings.js';

/** An entry under the shipped connector's name adjusts it, unless it has a command of its own. */
function withGitBranch(written: unknown): unknown {
  const named = z.looseObject({ 'git-branch': z.looseObject({}).default({}) }).safeParse(written).data;
  if (!named || 'command' in named['git-branch']) {
    return written;
  }
  return { ...named, 'git-branch': { builtin: 'git-branch', ...named['git-branch'] } };
}

/** An entry of the same name in settings replaces one of these. */
const readyPolicies = {
  default: agentPolicy.parse({}),
  unattended: agentPolicy.parse({ otherwise: 'deny', pipelines: true, filters: true }),
};

export const settingsSchema = z.strictObject({
  version: z.literal(1, 'must be 1; this build of sal knows no other settings format').default(1),
  /** How many occurrences may run at once on this host. */
  concurrency: positive.max(256).default(4),
  /** How long a process has between SIGTERM and SIGKILL. */
  killGraceMs: z.int().min(0).max(60_000).default(2000),
  /** How long a stop waits for running steps. */
  stopGraceMs: z.int().min(0).max(86_400_000).default(60_000),
  logs: z.strictObject({ maxBytes: positive.min(4096).default(16 * 1024 ** 2) }).prefault({}),
  workspace: z
    .strictObject({
      maxBytes: positive.default(8 * 1024 ** 3),
      maxFiles: positive.default(250_000),
      spares: z.int().min(0).max(16).default(2),
    })
    .prefault({}),
  storage: z.strictObject({ restartWhenFreed: z.boolean().default(false) }).prefault({}),
  retention: retentionSettings,
  backups: z.strictObject({ everyMs: positive.min(1000).optional(), keep: positive.max(1000).default(7) }).prefault({}),
  notify: notifySettings,
  heartbeat: heartbeatSettings,
  ...queueSettings,
  agents: z.record(label, agentRoute).default({}),
  policies: z
    .record(label, agentPolicy)
    .default({})
    .transform((named): typeof named => ({ ...readyPolicies, ...named })),
  connectors: z.preprocess(withGitBranch, z.record(label, connector)).prefault({}),
  executors: z
    .record(label, executorProfile)
    .default({})
    .transform((named): typeof named => ({ process: executorProfile.parse({}), ...named })),
});

export type Settings = z.output<typeof settingsSchema>;
