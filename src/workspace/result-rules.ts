import picomatch from 'picomatch';
import type { Artifact } from './artifacts.js';
import { ancestorsOf, parentOf } from './file-names.js';
import { decodeRules, IgnoreRules, isGitData } from './ignore-rules.js';
import { asIgnoreRule } from './scan-source.js';

export interface ResultPatterns {
  deliverables: string[];
  protect: string[];
  exclude: string[];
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
    this.#ignored ??= this.#readIgnoreRules();
    return !isGitData(path) && (!this.#ignored(path) || this.isDeliverable(path));
  }

  /** An ignored file, such as `.env`, is guarded only where `protect` names that very file. */
  isGuarded(path: string): boolean {
    return this.patterns.protect.includes(path) || (this.isProtected(path) && this.counts(path));
  }

  #readIgnoreRules(): (path: string) => boolean {
    const git = new IgnoreRules();
    const excluded = new IgnoreRules();
    const { entries, tracked_ignored } = this.base.manifest;
    const addAll = (rules: IgnoreRules, name: RegExp, directoryOf = parentOf) => {
      for (const entry of entries.filter(({ type, path }) => type === 'file' && name.test(path))) {
        rules.add(directoryOf(entry.path), decodeRules(this.base.read(entry)));
      }
    };
    addAll(git, /^\.git\/info\/exclude$/, () => '');
    addAll(git, /(^|\/)\.gitignore$/);
    addAll(excluded, /(^|\/)\.salignore$/);
    excluded.add('', this.patterns.exclude.map(asIgnoreRule).join('\n'));
    const tracked = new Set(tracked_ignored);
    return (path) => excluded.covers(path) || (!tracked.has(path) && git.covers(path));
  }
}
