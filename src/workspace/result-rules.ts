import { posix } from 'node:path';
import type { Captured } from './captured.js';
import type { Entry } from './entries.js';
import { ancestorsOf, isWithin, parentOf } from './file-names.js';
import { isCache } from './generated.js';
import { isGitData } from './ignore-rules.js';
import { exactMatcher, type PathTest, pathMatcher } from './path-patterns.js';

export interface ResultPatterns {
  deliverables: string[];
  protect: string[];
  only?: string[];
  /** The paths of caches and of what is carried, which the capture doesn't speak for. */
  layered?: string[];
}

type Tree = Pick<Captured, 'entries' | 'ignored'>;

/** A mere `git status` rewrites the index, and those of submodules. */
const gitIndex = /(^|\/)\.git\/(modules\/.+\/)?index$/;

/** Decides which files count and which are guarded, by the capture alone: a step can't add a rule to hide a change. */
export class ResultRules {
  readonly isDeliverable: PathTest;
  readonly #isProtected: PathTest;
  readonly #mayChange: PathTest;
  readonly #guards: IgnoredGuard[];
  readonly #onlyIgnored = new Map<string, boolean>();

  constructor(
    private readonly tree: Tree,
    private readonly patterns: ResultPatterns,
  ) {
    const protect = patterns.protect.flatMap((pattern) => throughLinks(pattern, tree.entries));
    const isNamed = pathMatcher(protect);
    const linked = protect.length > 0 ? linkedFiles(tree, isNamed) : new Set();
    this.isDeliverable = pathMatcher(patterns.deliverables);
    this.#isProtected = (path) => isNamed(path) || linked.has(path);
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
    (this.patterns.protect.includes(path) && !this.patterns.layered?.some((layer) => isWithin(layer, path))) ||
    ((this.#isProtected(path) || !this.#mayChange(path)) && this.counts(path));

  /**
   * Whether it is an ignored file that steps must leave as they found it. That is so where a pattern names the very
   * thing that is ignored, or a directory with nothing else in it: `node_modules/**` does, and `test/**` doesn't name
   * `test/.tmp`. A cache must be named itself, wherever it lies.
   */
  readonly isSealed = (path: string): boolean => {
    if (!this.#isProtected(path) || this.counts(path) || this.isGuarded(path) || gitIndex.test(path)) {
      return false;
    }
    const directories = ancestorsOf(path);
    const cache = directories.find(isCache);
    const ignored = cache ?? directories.find((directory) => this.tree.ignored.has(directory, true)) ?? path;
    const above = cache ? [] : ancestorsOf(ignored);
    const seals = ({ covers, names }: IgnoredGuard) =>
      covers(path) && (names(ignored) || above.some((parent) => names(parent) && this.#holdsOnlyIgnored(parent)));
    return this.#guards.some(seals);
  };

  /** Whether all the captured files of a directory are ignored, or a rule such as `data/*` ignores any new one. */
  #holdsOnlyIgnored(directory: string): boolean {
    const { entries, ignored } = this.tree;
    if (!this.#onlyIgnored.has(directory)) {
      const files = entries.filter(({ type, path }) => type !== 'directory' && isWithin(directory, path));
      const areAllIgnored = files.length > 0 && files.every(({ path }) => ignored.has(path));
      this.#onlyIgnored.set(directory, areAllIgnored || ignored.has(anyFileIn(directory)));
    }
    return this.#onlyIgnored.get(directory) === true;
  }
}

export interface Changes {
  entries: Entry[];
  deleted?: string[];
}

/** A result without its changes to guarded paths, and without the files and links that take the place of those paths. */
export function unguardedPart({ entries, deleted = [] }: Changes, tree: Tree, rules: ResultRules): Changes {
  const { isGuarded } = rules;
  const gone = new Set(deleted);
  const files = tree.entries.filter(({ type, path }) => type !== 'directory' && gone.has(path));
  const kept = new Set(files.map(({ path }) => path).filter(isGuarded));
  const aboveKept = new Set([...kept].flatMap((path) => ancestorsOf(path)));
  const isInTheWay = (path: string) => aboveKept.has(path) || ancestorsOf(path).some((above) => kept.has(above));
  return {
    entries: entries.filter(({ path }) => !isGuarded(path) && !isInTheWay(path)),
    deleted: deleted.filter((path) => !kept.has(path) && !aboveKept.has(path)),
  };
}

/** A path that stands for every file of a directory, because only a wildcard matches its name. */
export function anyFileIn(directory: string): string {
  return `${directory}/\u0001`;
}

interface IgnoredGuard {
  covers: PathTest;
  /** Whether the pattern, or a leading part of it, matches this very path by more than a bare wildcard. */
  names: PathTest;
}

function ignoredGuard(pattern: string): IgnoredGuard {
  const leads = exactMatcher([...ancestorsOf(pattern), pattern].filter((lead) => !/(^|\/)\*+$/.test(lead)));
  return { covers: pathMatcher([pattern]), names: leads };
}

/**
 * The files that protected links lead to, since a write through a link changes nothing at the link's own path. Links
 * that a tool made are passed over: those in `node_modules/.bin` lead to the very files that a step is to edit.
 */
function linkedFiles(tree: Tree, isProtected: PathTest): Set<string> {
  const allLinks = tree.entries.filter(({ target }) => target !== undefined);
  const links = allLinks.filter(({ path }) => isProtected(path) && !tree.ignored.mayBeGenerated(path));
  return new Set(links.flatMap(({ path }) => throughLinks(path, allLinks)));
}

/** Matches the files that some patterns name, and those that the links among them lead to. */
export function matcherThroughLinks(patterns: string[], entries: Entry[]): PathTest {
  const links = entries.filter(({ target }) => target !== undefined);
  const isNamed = pathMatcher(patterns.flatMap((pattern) => throughLinks(pattern, links)));
  const linked = new Set(links.filter(({ path }) => isNamed(path)).flatMap(({ path }) => throughLinks(path, links)));
  return (path) => isNamed(path) || linked.has(path);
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
