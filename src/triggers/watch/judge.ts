import type { WatchedFile } from '../../workspace/watched-files.js';

/** The watched files as they were when their changes were last accounted for. */
export interface Sight {
  digest: string;
  at: number;
  /** Whether the run that this started was for changes which the run before it may have made itself. */
  isFollowUp: boolean;
}

/** What a watch remembers besides, for as long as the daemon lives. */
export interface Memory {
  /** The paths at the last sight. */
  known: Set<string>;
  /** Those that have changed during the present chain of runs. */
  written: Set<string>;
}

export interface Look {
  digest: string;
  files: WatchedFile[];
  /** When a run worked in the watched directory itself, if one has since the last sight. */
  run?: { from: number; until: number };
}

export type Verdict = 'unchanged' | 'changed' | 'changed_during_run' | 'own_writes';

/** The clock of files lags the clock of the ledger by up to a tick. */
const slackMs = 25;

/**
 * Nothing tells who wrote a file. So what changes during a run in place starts one follow-up, and what changes during
 * that is taken for its own doing, unless it is a file that was there before and that no run of the chain has written.
 */
export function judge(
  sight: Sight,
  memory: Memory,
  { digest, files, run }: Look,
): { verdict: Verdict; memory: Memory } {
  const changed = files.filter(({ ctimeMs }) => ctimeMs > sight.at - slackMs);
  const known = new Set(files.map(({ path }) => path));
  const isDuring = run && changed.every(({ ctimeMs }) => ctimeMs >= run.from - slackMs && ctimeMs <= run.until + 1);
  if (digest === sight.digest || !isDuring) {
    return { verdict: digest === sight.digest ? 'unchanged' : 'changed', memory: { known, written: new Set() } };
  }
  const isStranger = ({ path }: WatchedFile) => memory.known.has(path) && !memory.written.has(path);
  if (sight.isFollowUp && !changed.some(isStranger)) {
    return { verdict: 'own_writes', memory: { known, written: new Set() } };
  }
  const written = new Set([...memory.written, ...changed.map(({ path }) => path)]);
  return { verdict: 'changed_during_run', memory: { known, written } };
}
