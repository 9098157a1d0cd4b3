import * as z from '../base/zod.js';
import { text } from './method.js';
import { variableName } from './plan.js';

const hostPaths = z.array(text.regex(/^(\/|~\/|~$)/, 'must be an absolute path, or begin with ~/')).max(64);

/** An entry under `executors` in settings. */
export const executorProfile = z
  .strictObject({
    engine: z.enum(['process', 'bubblewrap', 'seatbelt']).default('process'),
    env: z.record(variableName, text).default({}),
    network: z.boolean().optional(),
    /** Paths that the sandbox shows although they would be hidden. */
    readable: hostPaths.optional(),
    writable: hostPaths.optional(),
  })
  .refine(
    ({ engine, network, readable, writable }) =>
      engine !== 'process' || (network ?? readable ?? writable) === undefined,
    '`network`, `readable` and `writable` need the engine "bubblewrap" or "seatbelt"; "process" isolates nothing',
  )
  .transform((profile) =>
    profile.engine === 'process' ? profile : { network: false, readable: [], writable: [], ...profile },
  );

export type ExecutorProfile = z.output<typeof executorProfile>;
