import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../base/digest.js';
import type { StatePaths } from '../base/state-paths.js';
import { writeDurably } from '../storage/durable.js';
import { hasArtifact } from './artifacts.js';
import { byPath, type Change, changesBetween, contentOf } from './entries.js';
import { isGitData } from './ignore-rules.js';
import { Layered } from './layers.js';
import type { RootRequest, RootView } from './root-view.js';
import type { ScannedEntry } from './scan.js';

/**
 * The list of what `setup` did to a root's ignored files. It can be long, so it is a file in `STATE/cache`, kept until
 * the run is resolved, and the ledger has only its digest.
 */
export interface Baseline {
  owner: string;
  digest: string;
}

/** A file's content before and after, or null where there is no file. */
interface IgnoredChange {
  path: string;
  before: string | null;
  after: string | null;
}

/** The occurrence that a file in `STATE/cache` is the baseline of, if it is one. */
export function baselineOwner(name: string): string | undefined {
  return /^(occ_\w+)\.baseline$/.exec(name)?.[1];
}

function baselinePath(paths: StatePaths, owner: string): string {
  return join(paths.cache, `${owner}.baseline`);
}

/** How the ignored files among `entries` differ from the capture and layers. `differences` is from the capture alone. */
export function ignoredChanges(
  { captured, rules }: RootView,
  request: RootRequest,
  entries: ScannedEntry[],
  differences?: Change[],
): IgnoredChange[] {
  const layers = (request.layers ?? []).filter(({ artifact }) => hasArtifact(captured.paths, artifact));
  const unlike =
    layers.length > 0
      ? new Layered(captured, layers).changesIn(request.root, entries)
      : (differences ?? changesBetween(captured.entries, entries));
  return unlike
    .filter(({ path }) => !rules.counts(path) && !isGitData(path))
    .map(({ path, before, after }) => ({
      path,
      before: before ? contentOf(before) : null,
      after: after ? contentOf(after) : null,
    }));
}

/** Undefined if `setup` changed no ignored file. */
export function saveBaseline(paths: StatePaths, owner: string, ofSetup: IgnoredChange[]): Baseline | undefined {
  if (ofSetup.length === 0) {
    return undefined;
  }
  const text = JSON.stringify(ofSetup);
  // People empty a directory of that name.
  mkdirSync(paths.cache, { recursive: true, mode: 0o700 });
  writeDurably(baselinePath(paths, owner), text);
  return { owner, digest: sha256(text) };
}

/** Turns the changes since the root was made into those since `setup`. Undoing what `setup` did is one. */
export function sinceBaseline(paths: StatePaths, changes: IgnoredChange[], baseline?: Baseline): IgnoredChange[] {
  const since = new Map(changes.map((change) => [change.path, change]));
  for (const { path, before: given, after: before } of baseline ? readBaseline(paths, baseline) : []) {
    const { after } = since.get(path) ?? { after: given };
    since.set(path, { path, before, after });
  }
  return [...since.values()].filter(({ before, after }) => before !== after).sort(byPath);
}

/** One that is lost or altered excuses nothing, so the work of `setup` is then reported too. */
function readBaseline(paths: StatePaths, { owner, digest }: Baseline): IgnoredChange[] {
  try {
    const text = readFileSync(baselinePath(paths, owner), 'utf8');
    return sha256(text) === digest ? JSON.parse(text) : [];
  } catch {
    return [];
  }
}
