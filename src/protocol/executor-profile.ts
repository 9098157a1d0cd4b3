import { z } from 'zod';
import { text } from './method.js';
import { variableName } from './plan.js';

/** An entry under `executors` in settings. */
export const executorProfile = z.strictObject({
  engine: z.literal('process').default('process'),
  env: z.record(variableName, text).default({}),
});

export type ExecutorProfile = z.output<typeof executorProfile>;
