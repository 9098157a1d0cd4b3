import picomatch from 'picomatch';
import type { Artifact } from './artifacts.js';
import { ancestorsOf } from './file-names.js';
import type { GitFacts } from './git/facts.js';
import { isGitData } from './ignore-rules.js';
import { ignoredPaths } from './ignored-paths.js';

export interface ResultPatterns {
  deliverables: string[];
  protect: string[];
  exclude: string[];
  git?: GitFacts;
}

/** A pattern is a path or a glob. One that names a directory covers all that is in it. */
export function pathMatcher(patterns: string[]): (path: string) => boolean {
  if (patterns.length === 0) {
    return () => false;
  }
  // `?` stands in for a line break, which picomatch's wildcards don't match.
  const glob = picomatch(patterns, { dot: true, nonegate: true });
  const matches = (path: string) => patterns.includes(path) || glob(path.replace(/[\n\r\u2028\u2029]/g, '?'));
  return (path) => patterns.includes('.') || matches(path) || ancestorsOf(path).some(matches);
}

/** Decides which files count, by the ignore rules as they were captured: a step can't hide a change by adding one. */
export class ResultRules {
  readonly isDeliverable: (path: string) => boolean;
  readonly isProtected: (path: string) => boolean;
  #ignored: ((path: string) => boolean) | undefined;

  constructor(
    private readonly base: Artifact,
    private readonly patterns: ResultPatterns,
  ) {
    this.isDeliverable = pathMatcher(patterns.deliverables);
    this.isProtected = pathMatcher(patterns.protect);
  }

  readonly isSensitive = (path: string): boolean => this.isDeliverable(path) || this.isProtected(path);

  counts(path: string): boolean {
    const { base, patterns } = this;
    this.#ignored ??= ignoredPaths(
      { ...base.manifest, read: (entry) => base.read(entry) },
      patterns.exclude,
      patterns.git,
    );
    return !isGitData(path) && (!this.#ignored(path) || this.isDeliverable(path));
  }

  /** An ignored file, such as `.env`, is guarded only where `protect` names that very file. */
  isGuarded(path: string): boolean {
    return this.patterns.protect.includes(path) || (this.isProtected(path) && this.counts(path));
  }
}
