import * as z from '../../base/zod.js';
import { positive, text } from '../../protocol/method.js';

/** A string runs in /bin/sh, and a list is an argv. */
const command = z.union([text.trim().min(1), z.array(text).min(1)]).optional();

export const heartbeatSettings = z
  .strictObject({
    command,
    everyMs: positive.min(100).max(86_400_000).default(60_000),
    timeoutMs: positive.max(600_000).default(30_000),
  })
  .prefault({});

export const notifySettings = z
  .strictObject({
    command,
    /** Whether routine results are sent too, besides what needs a person. */
    results: z.boolean().default(true),
    /** With this, a schedule's failures in a row are sent at most so often, and their end is sent too. */
    cooldownMs: positive.optional(),
    timeoutMs: positive.max(600_000).default(30_000),
    /** How often one notification is tried in all. */
    attempts: positive.max(100).default(12),
    /** The wait after the first failure. It doubles with each further one. */
    retryMs: positive.max(3_600_000).default(1000),
  })
  .prefault({});
