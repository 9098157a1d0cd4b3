import type { Entry } from './entries.js';
import { parentOf } from './file-names.js';
import { GeneratedDirectories } from './generated.js';
import type { GitFacts } from './git/facts.js';
import { GitIgnored } from './git/git-ignored.js';
import { asIgnoreRules, decodeRules, IgnoreRules, isGitData } from './ignore-rules.js';

/** A capture, whether it is stored or only scanned. */
export interface CapturedTree<E extends Entry> {
  entries: E[];
  /** Called only for a few small files. */
  read(entry: E): Buffer;
  /** From the manifest, for a binding that has no git facts. */
  tracked_ignored?: string[];
}

/**
 * Tells which paths are ignored by git, by a .salignore or by the plan's `exclude`, or lie in a generated directory.
 * The rules are as they were captured. A path need not be in the capture.
 */
export class IgnoredPaths {
  readonly #git: GitIgnored;
  readonly #excluded = new IgnoreRules();
  readonly #generated: GeneratedDirectories;

  constructor(tree: CapturedTree<Entry>, exclude: string[], facts?: GitFacts) {
    this.#git = new GitIgnored(facts?.repositories.length ? facts : factsOfTreeAlone(tree), tree.entries);
    for (const { directory, rules } of ruleFiles(tree, /(^|\/)\.gitignore$/)) {
      this.#git.add(directory, rules);
    }
    for (const { directory, rules } of ruleFiles(tree, /(^|\/)\.salignore$/)) {
      this.#excluded.add(directory, rules);
    }
    this.#excluded.add('', asIgnoreRules(exclude));
    this.#generated = new GeneratedDirectories(tree.entries);
  }

  /** The directories, and those of `files`, that pass for generated only for as long as git doesn't track them. */
  presumedGenerated(files: string[]): string[] {
    const directories = this.#generated.directories.filter((path) => !this.#git.has(path, true));
    return [...directories, ...files.filter((path) => this.#generated.mayCover(path) && !this.has(path))];
  }

  has(path: string, isDirectory = false): boolean {
    return (
      isGitData(path) ||
      (this.#generated.covers(path, isDirectory) && !this.#git.tracks(path)) ||
      this.#excluded.covers(path, isDirectory) ||
      this.#git.has(path, isDirectory)
    );
  }

  /** Whether a tool, rather than a person, may have written a file. */
  mayBeGenerated(path: string): boolean {
    return (this.#generated.mayCover(path) && !this.#git.tracks(path)) || this.has(path);
  }
}

function factsOfTreeAlone(tree: CapturedTree<Entry>): GitFacts {
  const local_rules = ruleFiles(tree, /^\.git\/info\/exclude$/)[0]?.rules;
  return { repositories: [{ path: '', local_rules, tracked: tree.tracked_ignored }] };
}

function ruleFiles(tree: CapturedTree<Entry>, name: RegExp) {
  return tree.entries
    .filter(({ type, path }) => type === 'file' && name.test(path))
    .map((entry) => ({ directory: parentOf(entry.path), rules: decodeRules(tree.read(entry)) }));
}
