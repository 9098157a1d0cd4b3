import type { StatePaths } from '../base/state-paths.js';
import { serveCalls } from '../base/threads/serve.js';
import type { FileContext } from './context.js';
import { operations } from './operations.js';

/* The entry point of each of the `FileThreads`. */

serveCalls<FileContext, StatePaths>(
  operations,
  ({ progress, temporary, finishRegardless }, paths, { limits }: Pick<FileContext, 'limits'>) => ({
    paths,
    limits,
    progress,
    temporary,
    finishRegardless,
  }),
);
