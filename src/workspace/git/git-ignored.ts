import { ancestorsOf } from '../file-names.js';
import { IgnoreRules } from '../ignore-rules.js';
import type { GitFacts, RepositoryFacts } from './facts.js';

/** What git ignores in a tree. A repository's rules end where another repository begins. */
export class GitIgnored {
  readonly #repositories = new Map([['', new RepositoryRules({ path: '' })]]);

  /** `captured` lists the tree's files, for facts that name tracked files by their directory. */
  constructor(facts: GitFacts, captured: { path: string }[] = []) {
    for (const repository of facts.repositories) {
      const rules = new RepositoryRules({ global_rules: facts.global_rules, ...repository }, captured);
      this.#repositories.set(repository.path, rules);
    }
  }

  /** Adds the .gitignore of a directory. */
  add(directory: string, rules: string): void {
    const top = ['', ...ancestorsOf(directory), directory].findLast((path) => this.#repositories.has(path));
    this.#repositories.get(top ?? '')?.add(directory, rules);
  }

  /** Known only of the paths that a rule matches, and of those in generated directories. */
  tracks(path: string): boolean {
    return [...this.#repositories.values()].some((rules) => rules.tracks(path));
  }

  /** A directory that holds a tracked file is not ignored, though the other files in it may be. */
  has(path: string, isDirectory = false): boolean {
    const tops = this.#repositories.size > 1 ? ancestorsOf(path).filter((top) => this.#repositories.has(top)) : [];
    return ['', ...tops].some((top, depth) => {
      const inner = tops[depth];
      return this.#repositories.get(top)?.ignores(inner ?? path, inner !== undefined || isDirectory);
    });
  }
}

/** The rules of one repository. Its methods take paths of the capture. */
class RepositoryRules {
  readonly #rules: IgnoreRules;
  /** The tracked files, and the directories that hold them. */
  readonly #tracked: Set<string>;

  constructor(
    private readonly facts: RepositoryFacts,
    captured: { path: string }[] = [],
  ) {
    this.#rules = new IgnoreRules({ ignoreCase: facts.ignore_case });
    this.#rules.add('', facts.global_rules ?? '');
    this.#rules.add('', facts.local_rules ?? '');
    for (const [directory, rules] of Object.entries(facts.rules_above ?? {})) {
      this.#rules.add(directory, rules);
    }
    this.#tracked = new Set(
      trackedPaths(facts.tracked ?? [], captured).flatMap((path) => [...ancestorsOf(path), path]),
    );
  }

  add(directory: string, rules: string): void {
    this.#rules.add(this.#inRepository(directory), rules);
  }

  tracks(path: string): boolean {
    return this.#tracked.has(path);
  }

  ignores(path: string, isDirectory: boolean): boolean {
    return !this.#tracked.has(path) && this.#rules.covers(this.#inRepository(path), isDirectory);
  }

  #inRepository(path: string): string {
    const { path: top, prefix = '' } = this.facts;
    return top === '' ? `${prefix}${path}`.replace(/\/$/, '') : path.slice(top.length + 1);
  }
}

function trackedPaths(tracked: string[], captured: { path: string }[]): string[] {
  const directories = new Set(tracked.filter((path) => path.endsWith('/')).map((path) => path.slice(0, -1)));
  const isInOne = (path: string) => ancestorsOf(path).some((directory) => directories.has(directory));
  const inside = directories.size > 0 ? captured.map(({ path }) => path).filter(isInOne) : [];
  return [...tracked.filter((path) => !path.endsWith('/')), ...inside];
}
