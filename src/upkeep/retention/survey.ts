import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Core } from '../../core/core.js';
import type { Settings } from '../../core/settings/schema.js';
import { logDirectory } from '../../runs/log-directory.js';
import { isTemplate, templateDigests } from './artifacts.js';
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
  times: string | null;
  start_artifact: string | null;
  result_artifact: string | null;
  outputs_artifact: string | null;
}

export const selectResolved = `
  SELECT occurrences.id, occurrences.seq, resolved_at, session_id, occurrences.task_id, root_digest, result_artifact,
         outputs_artifact, start_artifact, jobs.artifact AS capture, jobs.times_artifact AS times
  FROM occurrences LEFT JOIN jobs ON jobs.id = job_id
  WHERE resolved_at <> 0`;

/** The runs that the host's limits govern: all but those of a schedule that keeps its own history. */
export const selectShared = `${selectResolved} AND (definition_id IS NULL OR definition_id NOT IN (
  SELECT definitions.id FROM lineages JOIN definitions ON lineage_id = lineages.id WHERE keep IS NOT NULL AND is_live))`;

export function artifactsOf({ capture, times, start_artifact, result_artifact, outputs_artifact }: Resolved): string[] {
  return [capture, times, start_artifact, result_artifact, outputs_artifact].filter((digest) => digest !== null);
}

/** A running total of history. An artifact that many occurrences share counts once. */
export class Tally {
  count = 0;
  bytes = 0;
  oldestAt: number | undefined;
  /** How many artifacts have come since the survey. Each may have brought a small pack. */
  newArtifacts = 0;

  constructor(private readonly counted = new Set<string>()) {}

  /** Adds occurrences that were resolved after the survey, by what storing their artifacts added. */
  async add(core: Core, occurrences: Resolved[]): Promise<void> {
    const isFresh = (digest: string) => this.counted.size < this.counted.add(digest).size;
    const digests = occurrences.flatMap(artifactsOf).filter((digest) => isFresh(digest) && !isTemplate(core, digest));
    const files = occurrences.map(({ id }) => logDirectory(core, id));
    const bytes = files.length > 0 ? await core.files.run('weighAdded', { files, digests }) : 0;
    this.bytes += bytes;
    this.count += occurrences.length;
    this.newArtifacts += digests.length;
  }
}

/** Goes back through history until a limit is passed. All from `newestExpired` back is to go. */
export async function survey(core: Core, policy: Policy): Promise<{ kept: Tally; newestExpired?: Place }> {
  const cutoff = core.clock.now() - policy.maxAgeMs;
  // A run that is resolved meanwhile would be met unweighed. It is left for the tally to add.
  const start = pastNewest(core);
  const unclaimed = await weighHistory(core, start, cutoff, policy.maxCount);
  const counted = new Set<string>();
  const kept = new Tally(counted);
  for (const page of newestFirst(core, start)) {
    const logs = await measure(
      core,
      page.map(({ id }) => logDirectory(core, id)),
    );
    for (const [index, occurrence] of page.entries()) {
      const digests = artifactsOf(occurrence).filter((digest) => !counted.has(digest));
      const bytes = kept.bytes + (logs[index] ?? 0) + sum(digests.map((digest) => unclaimed.get(digest) ?? 0));
      // However large the latest result is, somebody is probably about to look at it.
      const isTooLarge = bytes > policy.maxBytes && kept.count > 0;
      if (occurrence.resolved_at <= cutoff || kept.count >= policy.maxCount || isTooLarge) {
        return { kept, newestExpired: occurrence };
      }
      for (const digest of digests) {
        counted.add(digest);
      }
      Object.assign(kept, { count: kept.count + 1, bytes, oldestAt: occurrence.resolved_at });
    }
  }
  return { kept };
}

/** The bytes that each artifact takes beyond those of newer runs, and of the captures that schedules keep. */
async function weighHistory(core: Core, start: Place, cutoff: number, maxCount: number): Promise<Map<string, number>> {
  const templates = new Set(templateDigests(core));
  const ordered = new Set(templates);
  let count = 0;
  for (const page of newestFirst(core, start)) {
    const wanted = page.filter(({ resolved_at }) => resolved_at > cutoff && count++ < maxCount);
    for (const digest of wanted.flatMap(artifactsOf)) {
      ordered.add(digest);
    }
    if (wanted.length < page.length) {
      break;
    }
    await nextTurn();
  }
  const digests = ordered.size > templates.size ? [...ordered] : [];
  const weights = digests.length > 0 ? await core.files.run('weighArtifacts', { digests }) : [];
  return new Map(digests.map((digest, index) => [digest, templates.has(digest) ? 0 : (weights[index] ?? 0)]));
}

function pastNewest({ ledger }: Core): Place {
  const newest = ledger.get<Place>(`${selectResolved} ORDER BY resolved_at DESC, occurrences.seq DESC LIMIT 1`);
  return { resolved_at: newest?.resolved_at ?? 0, seq: (newest?.seq ?? 0) + 1 };
}

function* newestFirst({ ledger }: Core, start: Place): Generator<Resolved[]> {
  for (let before: Place | undefined = start; before; ) {
    const page: Resolved[] = ledger.all<Resolved>(
      `${selectShared} AND (resolved_at, occurrences.seq) < (?, ?)
       ORDER BY resolved_at DESC, occurrences.seq DESC LIMIT ?`,
      before.resolved_at,
      before.seq,
      batchSize,
    );
    yield page;
    before = page.at(-1);
  }
}
