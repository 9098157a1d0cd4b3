import { serveCalls } from '../base/threads/serve.js';
import type { FileContext } from './context.js';
import { operations } from './operations.js';

/* The entry point of each of the `FileThreads`. */

serveCalls<FileContext, Pick<FileContext, 'paths' | 'life'>>(
  operations,
  ({ progress, temporary, finishRegardless }, { paths, life }, { limits }: Pick<FileContext, 'limits'>) => ({
    paths,
    life,
    limits,
    progress,
    temporary,
    finishRegardless,
  }),
);
