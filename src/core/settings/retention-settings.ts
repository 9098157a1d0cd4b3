import * as z from '../../base/zod.js';
import { positive } from '../../protocol/method.js';

export const retentionSettings = z
  .strictObject({
    maxAgeMs: positive.default(30 * 86_400_000),
    maxCount: positive.default(10_000),
    maxBytes: positive.default(10 * 1024 ** 3),
    /** A single run that has been failed for this long is cancelled. */
    closeFailedAfterMs: positive.optional(),
    /** So are the oldest, while the roots of all take more than this. */
    closeFailedOverBytes: positive.optional(),
  })
  .prefault({});
