import * as z from '../../base/zod.js';
import { positive, text } from '../../protocol/method.js';

export const notifySettings = z
  .strictObject({
    /** A string runs in /bin/sh, and a list is an argv. */
    command: z.union([text.trim().min(1), z.array(text).min(1)]).optional(),
    /** Whether routine results are sent too, besides what needs a person. */
    results: z.boolean().default(true),
    timeoutMs: positive.max(600_000).default(30_000),
    /** How often one notification is tried in all. */
    attempts: positive.max(100).default(12),
    /** The wait after the first failure. It doubles with each further one. */
    retryMs: positive.max(3_600_000).default(1000),
  })
  .prefault({});
