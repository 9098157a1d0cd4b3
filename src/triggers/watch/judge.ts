import type { WatchedFile } from '../../workspace/watched-files.js';

/** The watched files as they were when their changes were last accounted for. */
export interface Sight {
  digest: string;
  at: number;
  /** How many runs in a row were started by changes that the run before may have made itself. */
  followUps: number;
  /** Whether a run has been seen to leave the files alone, so that not every run writes them. */
  canLeaveAlone: boolean;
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
  at: number;
  files: WatchedFile[];
  /** When a run worked in the watched directory itself, if one has since the last sight. */
  run?: { from: number; until: number };
}

export type Verdict = 'unchanged' | 'changed' | 'own_writes' | 'endless';

export const mostFollowUps = 5;
/** The clock of files lags the clock of the ledger by up to a tick. */
const slackMs = 25;

export function firstSightOf(digest: string, at: number): Sight {
  return { digest, at, followUps: 0, canLeaveAlone: false };
}

/**
 * Nothing tells who wrote a file, so what changes during a run in place starts a follow-up. The chain ends where the
 * same files change during run after run, unless runs are known to leave them alone; and in any case at a bound.
 */
export function judge(sight: Sight, memory: Memory, look: Look): { verdict: Verdict; sight: Sight; memory: Memory } {
  const { digest, at, files, run } = look;
  const known = new Set(files.map(({ path }) => path));
  const end = (verdict: Verdict, canLeaveAlone = sight.canLeaveAlone) => ({
    verdict,
    sight: { digest, at, followUps: 0, canLeaveAlone },
    memory: { known, written: new Set<string>() },
  });
  if (digest === sight.digest) {
    return end('unchanged', sight.canLeaveAlone || run !== undefined);
  }
  const changed = files.filter(({ ctimeMs }) => ctimeMs > sight.at - slackMs);
  if (!run || changed.some(({ ctimeMs }) => ctimeMs < run.from - slackMs || ctimeMs > run.until + 1)) {
    return end('changed');
  }
  const paths = [...changed.map(({ path }) => path), ...[...memory.known].filter((path) => !known.has(path))];
  if (sight.followUps > 0 && !sight.canLeaveAlone && paths.every((path) => memory.written.has(path))) {
    return end('own_writes');
  }
  if (sight.followUps >= mostFollowUps) {
    return end('endless', false);
  }
  const written = new Set([...memory.written, ...paths]);
  return {
    verdict: 'changed',
    sight: { ...sight, digest, at, followUps: sight.followUps + 1 },
    memory: { known, written },
  };
}
