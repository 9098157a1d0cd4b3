import { digestOf } from '../../base/digest.js';
import { Artifact, withResult } from '../artifacts.js';
import { Captured, type Origin } from '../captured.js';
import type { FileContext } from '../context.js';
import { pathMatcher } from '../path-patterns.js';
import { type Changes, matcherThroughLinks, type ResultPatterns, ResultRules, unguardedPart } from '../result-rules.js';

interface KeyFiles {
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
