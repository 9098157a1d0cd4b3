import type { StatePaths } from '../base/state-paths.js';

/** What every operation on files is given. */
export interface FileContext {
  paths: StatePaths;
  progress(phase: string, done: number, total: number | null): void;
}
