import * as z from '../../base/zod.js';
import { positive } from '../../protocol/method.js';

export const retentionSettings = z
  .strictObject({
    maxAgeMs: positive.default(30 * 86_400_000),
    maxCount: positive.default(10_000),
    maxBytes: positive.default(10 * 1024 ** 3),
  })
  .prefault({});
