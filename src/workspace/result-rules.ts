import { posix } from 'node:path';
import type { Captured } from './captured.js';
import type { Entry } from './entries.js';
import { ancestorsOf, isWithin, parentOf } from './file-names.js';
import { isGitData } from './ignore-rules.js';
import { exactMatcher, type PathTest, pathMatcher } from './path-patterns.js';

export interface ResultPatterns {
  deliverables: string[];
  protect: string[];
  only?: string[];
}

type Tree = Pick<Captured, 'entries' | 'ignored'>;

/** Decides which files count and which are guarded, by the capture alone: a step can't add a rule to hide a change. */
export class ResultRules {
  readonly isDeliverable: PathTest;
  readonly #isProtected: PathTest;
  readonly #mayChange: PathTest;
  readonly #guards: IgnoredGuard[];

  constructor(
    private readonly tree: Tree,
    private readonly patterns: ResultPatterns,
  ) {
    const protect = patterns.protect.flatMap((pattern) => throughLinks(pattern, tree.entries));
    this.isDeliverable = pathMatcher(patterns.deliverables);
    this.#isProtected = pathMatcher(protect);
    this.#mayChange = pathMatcher(patterns.only ?? ['.']);
    this.#guards = protect.map(ignoredGuard);
  }

  /** Whether a verdict rests on the file, so that no cached hash may stand for it. */
  readonly isSensitive = (path: string): boolean => this.isDeliverable(path) || this.#isProtected(path);

  /** Whether a change to the file is part of the result. */
  readonly counts = (path: string): boolean =>
    !isGitData(path) && (!this.tree.ignored.has(path) || this.isDeliverable(path));

  /** Whether the file must stay as it was captured. */
  readonly isGuarded = (path: string): boolean =>
    this.patterns.protect.includes(path) || ((this.#isProtected(path) || !this.#mayChange(path)) && this.counts(path));

  /**
   * Whether it is an ignored file that steps must leave as they found it. That is so where a pattern names the very
   * thing that is ignored: `node_modules/**` does, and `test/**` doesn't name `test/__pycache__`.
   */
  readonly isSealed = (path: string): boolean => {
    if (!this.#isProtected(path) || this.counts(path) || this.isGuarded(path) || path === '.git/index') {
      return false;
    }
    const ignored = this.#outermostIgnored(path);
    return this.#guards.some(({ covers, names }) => covers(path) && ignored.some(names));
  };

  /** With its directory, if a rule such as `data/*` ignores whatever is in that. */
  #outermostIgnored(path: string): string[] {
    const { ignored } = this.tree;
    const outermost = ancestorsOf(path).find((directory) => ignored.has(directory, true)) ?? path;
    const directory = parentOf(outermost);
    return directory !== '' && ignored.has(`${directory}/\u0001`) ? [outermost, directory] : [outermost];
  }
}

interface IgnoredGuard {
  covers: PathTest;
  /** Whether the pattern, or a leading part of it, matches this very path by more than a bare wildcard. */
  names: PathTest;
}

function ignoredGuard(pattern: string): IgnoredGuard {
  const leads = exactMatcher(leadingParts(pattern).filter((lead) => !/(^|\/)\*+$/.test(lead)));
  return { covers: pathMatcher([pattern]), names: leads };
}

function leadingParts(pattern: string): string[] {
  return [...ancestorsOf(pattern), pattern];
}

/** A pattern that begins with a captured link also stands for the place where that link leads. */
function throughLinks(pattern: string, entries: Entry[], depth = 0): string[] {
  const link = entries.find(({ path, target }) => target !== undefined && isWithin(path, pattern));
  if (!link?.target || link.target.startsWith('/') || depth >= 8) {
    return [pattern];
  }
  const followed = posix.join(parentOf(link.path), link.target, pattern.slice(link.path.length));
  return [pattern, ...throughLinks(followed, entries, depth + 1)];
}
