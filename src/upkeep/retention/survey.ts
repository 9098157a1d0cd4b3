import type { Core } from '../../core/core.js';
import type { Settings } from '../../core/settings/schema.js';
import { logDirectory } from '../../runs/log-directory.js';
import { artifactDirectory } from '../../workspace/artifacts.js';
import { isTemplate } from './artifacts.js';
import { batchSize, measure, sum } from './reclaim.js';

export type Policy = Settings['retention'];

/** A place in history, which is ordered by when occurrences were resolved. */
export interface Place {
  resolved_at: number;
  seq: number;
}

export interface Resolved extends Place {
  id: string;
  session_id: string;
  task_id: string | null;
  root_digest: string | null;
  capture: string | null;
  result_artifact: string | null;
}

export const selectResolved = `
  SELECT occurrences.id, occurrences.seq, resolved_at, session_id, occurrences.task_id, root_digest, result_artifact,
         jobs.artifact AS capture
  FROM occurrences LEFT JOIN jobs ON jobs.id = job_id
  WHERE resolved_at <> 0`;

/** A running total of history. An artifact that many occurrences share counts once. */
export class Tally {
  count = 0;
  bytes = 0;
  oldestAt: number | undefined;
  readonly #counted = new Set<string>();

  /** The bytes that each occurrence adds to those before it. */
  async weigh(core: Core, occurrences: Pick<Resolved, 'id' | 'capture' | 'result_artifact'>[]): Promise<number[]> {
    const groups = occurrences.map(({ id, capture, result_artifact }) => {
      const digests = [capture, result_artifact].filter((digest) => digest !== null);
      const fresh = digests.filter((digest) => this.#isFresh(digest) && !isTemplate(core, digest));
      return [logDirectory(core, id), ...fresh.map((digest) => artifactDirectory(core.paths, digest))];
    });
    const sizes = await measure(core, groups.flat());
    return groups.map((group) => sum(sizes.splice(0, group.length)));
  }

  #isFresh(digest: string): boolean {
    return this.#counted.size < this.#counted.add(digest).size;
  }
}

/** Goes back through history until a limit is passed. All from `newestExpired` back is to go. */
export async function survey(core: Core, policy: Policy): Promise<{ kept: Tally; newestExpired?: Place }> {
  const kept = new Tally();
  const cutoff = core.clock.now() - policy.maxAgeMs;
  for (let before: Place | undefined = { resolved_at: Number.MAX_SAFE_INTEGER, seq: 0 }; before; ) {
    const page: Resolved[] = core.ledger.all<Resolved>(
      `${selectResolved} AND (resolved_at, occurrences.seq) < (?, ?)
       ORDER BY resolved_at DESC, occurrences.seq DESC LIMIT ?`,
      before.resolved_at,
      before.seq,
      batchSize,
    );
    const weights = await kept.weigh(core, page);
    for (const [index, occurrence] of page.entries()) {
      const bytes = kept.bytes + (weights[index] ?? 0);
      // However large the latest result is, somebody is probably about to look at it.
      const isTooLarge = bytes > policy.maxBytes && kept.count > 0;
      if (occurrence.resolved_at <= cutoff || kept.count >= policy.maxCount || isTooLarge) {
        return { kept, newestExpired: occurrence };
      }
      Object.assign(kept, { count: kept.count + 1, bytes, oldestAt: occurrence.resolved_at });
    }
    before = page.at(-1);
  }
  return { kept };
}
