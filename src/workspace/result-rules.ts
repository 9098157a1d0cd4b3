import type { Artifact } from './artifacts.js';
import type { GitFacts } from './git/facts.js';
import { isGitData } from './ignore-rules.js';
import { ignoredPaths } from './ignored-paths.js';
import { pathMatcher } from './path-patterns.js';

export interface ResultPatterns {
  deliverables: string[];
  protect: string[];
  exclude: string[];
  git?: GitFacts;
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
