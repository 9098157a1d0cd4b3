import { digestOf } from '../../base/digest.js';
import { requireNoMounts } from '../../storage/mounts.js';
import { Artifact, withResult } from '../artifacts.js';
import { Captured, type Origin } from '../captured.js';
import type { FileContext } from '../context.js';
import { isWithin } from '../file-names.js';
import { type Layer, noPlaceFor } from '../layers.js';
import { confineLinks } from '../links.js';
import { pathMatcher } from '../path-patterns.js';
import { readWhole } from '../read-steadily.js';
import { MentionFinder, saveMentions } from '../relocation/mentions.js';
import { plainName } from '../relocation/plain-name.js';
import { type Changes, matcherThroughLinks, type ResultPatterns, ResultRules, unguardedPart } from '../result-rules.js';
import { boundedListing } from '../root-budget.js';
import { type ScannedEntry, scanOwnTree } from '../scan.js';
import { type RunSecretValues, requireWithinLimits, storeTree } from './store-tree.js';

/** Freezes what a root holds at one path, which may be nothing. `binaries` name that root, and can't be rewritten. */
export function storeLayer(context: FileContext, request: RunSecretValues & { root: string; path: string }) {
  const { root, path } = request;
  requireNoMounts(root);
  const entries = scanOwnTree(root, {
    ...boundedListing(context.limits),
    visit: (entry) => isWithin(path, entry.path) || isWithin(entry.path, path),
  });
  const blocked = entries.find((entry) => !isWithin(path, entry.path) && entry.type !== 'directory');
  if (blocked) {
    throw noPlaceFor(request, blocked.path);
  }
  requireWithinLimits(context, path, entries);
  confineLinks(root, entries);
  const tree = { entries, read: (entry: ScannedEntry) => readWhole({ ...entry }) };
  const finder = new MentionFinder(root, tree, [plainName(context.paths, root)]);
  const stored = storeTree(context, entries, request, [finder]);
  const { mentions } = finder;
  const layer: Layer = { path, artifact: stored.artifact, madeIn: mentions.text.length > 0 ? root : null };
  if (layer.madeIn) {
    saveMentions(context.paths, layer.artifact, root, mentions);
  }
  return { ...stored, layer, isEmpty: !entries.some((entry) => entry.path === path), binaries: mentions.opaque };
}

export interface KeyFiles {
  /** Of the paths and contents of a cache's key files. */
  digest: string;
  /** Whether the result changed nothing else, so that no step had a hand in what a fill makes of it. */
  areAllThatChanged: boolean;
  /** Whether some of the result was left out. */
  isPartial: boolean;
}

/** For each list of patterns, the key files of a capture, or of a result without what `guards` forbid. */
export function findKeyFiles(
  { paths }: FileContext,
  request: { origin: Origin; result: string | null; patterns: string[][]; guards?: ResultPatterns },
): KeyFiles[] {
  const captured = new Captured(paths, request.origin);
  const whole = request.result ? new Artifact(paths, request.result).manifest : undefined;
  const result =
    whole && request.guards ? unguardedPart(whole, captured, new ResultRules(captured, request.guards)) : whole;
  const entries = withResult(captured.entries, result);
  const pathsOf = (changes?: Changes) => [
    ...(changes?.entries.map(({ path }) => path) ?? []),
    ...(changes?.deleted ?? []),
  ];
  const changed = pathsOf(result);
  const isPartial = changed.length < pathsOf(whole).length;
  return request.patterns.map((patterns) => {
    const isKey = matcherThroughLinks(patterns, entries);
    const files = entries.filter(({ type, path }) => type !== 'directory' && isKey(path));
    return {
      digest: digestOf(files.map(({ path, sha256, target }) => [path, sha256 ?? target])),
      areAllThatChanged: changed.every(pathMatcher(patterns)),
      isPartial,
    };
  });
}
