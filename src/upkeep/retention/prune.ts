import type { Core } from '../../core/core.js';
import type { PruneReport } from '../../protocol/storage.js';
import { isSpaceShort, listSpares } from '../../workspace/spares/shelf.js';
import { pruneArtifacts } from './artifacts.js';
import { pruneDefinitions } from './definitions.js';
import { leftoverFiles, pruneJournals } from './housekeeping.js';
import { pruneLayers } from './layers.js';
import { mountedTrees, reclaim, sum } from './reclaim.js';
import { type Pass, pruneOccurrences, pruneOwnHistories, pruneSessions } from './records.js';
import { spentRoots } from './roots.js';
import { type Policy, survey, type Tally } from './survey.js';

export interface PassOptions {
  dryRun: boolean;
  /** Whoever asks for a pass wants space, so it takes every spare. */
  isAskedFor: boolean;
}

export function newPass(dryRun: boolean, spent: string[] = []): Pass {
  const nothing = () => ({ count: 0, bytes: 0 });
  const amounts = { occurrences: nothing(), roots: nothing(), artifacts: nothing(), leftovers: nothing() };
  return {
    report: { dry_run: dryRun, ...amounts, bytes: 0 },
    forgone: dryRun ? new Map() : undefined,
    spentRoots: new Set(spent),
  };
}

/** One pass. What needs no write to the ledger goes first, so that a full disk has room for the rest. */
export async function prune(
  core: Core,
  policy: Policy,
  { dryRun, isAskedFor }: PassOptions,
): Promise<{ report: PruneReport; kept: Tally }> {
  const pass = newPass(dryRun, await spentRoots(core));
  const { report } = pass;
  const cutoff = core.clock.now() - policy.maxAgeMs;
  // A stricter limit for one pass is there to free space, which the small rows of journals hardly take.
  const usualCutoff = Math.min(cutoff, core.clock.now() - core.settings.current.retention.maxAgeMs);

  const areSparesUnwanted = isAskedFor || isSpaceShort(core.paths);
  const spares = listSpares(core.paths).filter(({ keptAt }) => areSparesUnwanted || keptAt <= cutoff);
  await reclaim(
    core,
    spares.map(({ path }) => path),
    report.leftovers,
    dryRun,
  );
  const mounted = mountedTrees(core);
  const removable = [...pass.spentRoots].filter((root) => !mounted.has(root));
  await reclaim(core, removable, report.roots, dryRun);
  await reclaim(core, await leftoverFiles(core, cutoff), report.leftovers, dryRun);
  if (!dryRun) {
    await pruneArtifacts(core, report.artifacts);
  }
  const { kept, newestExpired } = await survey(core, policy);
  if (newestExpired) {
    await pruneOccurrences(core, newestExpired, pass);
  }
  await pruneOwnHistories(core, pass);
  await pruneLayers(core, cutoff, pass.forgone);
  await pruneDefinitions(core, cutoff, pass.forgone);
  await pruneSessions(core, { cancelled: cutoff, empty: usualCutoff }, pass);
  await pruneArtifacts(core, report.artifacts, pass.forgone);
  if (!dryRun) {
    await pruneJournals(core, usualCutoff);
  }
  report.bytes = sum([report.occurrences, report.roots, report.artifacts, report.leftovers].map(({ bytes }) => bytes));
  return { report, kept };
}
