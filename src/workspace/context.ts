import type { StatePaths } from '../base/state-paths.js';
import type { ThreadCall } from '../base/threads/serve.js';
import type { SizeLimits } from './size-budget.js';

/**
 * What every operation on files is given. A cancelled operation is stopped wherever it is, so it names whatever it
 * builds aside with `temporary`, and calls `finishRegardless` before a change that must not be left half made.
 */
export interface FileContext extends Pick<ThreadCall, 'progress' | 'temporary' | 'finishRegardless'> {
  paths: StatePaths;
  /** The settings under `workspace`, as they were when the operation was asked for. */
  limits: SizeLimits & { spares: number };
  /** The same for all the file threads of one process, and for no other. */
  life: string;
}
