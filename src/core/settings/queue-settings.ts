import * as z from '../../base/zod.js';
import { label } from '../../protocol/method.js';
import { ttlSeconds } from '../../protocol/queue.js';

export const queueSettings = {
  /** Of the action queue's entries. */
  jobs: z
    .strictObject({
      /** The expected duration of an action that names none. */
      ttlSeconds: ttlSeconds.default(3600),
      graceMultiplier: z.number().positive().default(3),
      minimumTtlSeconds: ttlSeconds.default(60),
      perActionTtl: z.record(label, ttlSeconds).default({}),
      perActionPriority: z.record(label, z.int()).default({}),
      /** In one project. */
      maxQueued: z.int().min(1).default(250_000),
      keepFinishedDays: z.int().min(1).max(36_500).default(30),
    })
    .prefault({}),
  plugins: z.strictObject({ timeoutMs: z.int().min(1).default(10_000) }).prefault({}),
  /** What each configurable rule is given, by its id. */
  rules: z.record(label, z.record(z.string(), z.unknown())).default({}),
};
