import ignore, { type Ignore } from 'ignore';
import { ancestorsOf } from './file-names.js';

/** Rules in the syntax of .gitignore, each set belonging to a directory. */
export class IgnoreRules {
  readonly #byDirectory = new Map<string, Ignore>();

  constructor(private readonly options: { ignoreCase?: boolean } = {}) {}

  add(directory: string, rules: string): void {
    if (rules === '') {
      return;
    }
    const ignorecase = this.options.ignoreCase ?? false;
    const present = this.#byDirectory.get(directory) ?? ignore({ ignorecase, allowRelativePaths: true });
    this.#byDirectory.set(directory, present.add(rules));
  }

  /** For a walk from the top, which never enters an ignored directory. The innermost rule that matches decides. */
  matches(path: string, isDirectory: boolean): boolean {
    if (this.#byDirectory.size === 0) {
      return false;
    }
    for (const directory of ['', ...ancestorsOf(path)].reverse()) {
      const relative = path.slice(directory === '' ? 0 : directory.length + 1);
      const verdict = this.#byDirectory.get(directory)?.test(isDirectory ? `${relative}/` : relative);
      if (verdict?.ignored || verdict?.unignored) {
        return verdict.ignored;
      }
    }
    return false;
  }

  /** Whether it, or a directory that holds it, is ignored. */
  covers(path: string, isDirectory = false): boolean {
    return ancestorsOf(path).some((directory) => this.matches(directory, true)) || this.matches(path, isDirectory);
  }
}

/** People write `./target` for the one at the top, which .gitignore syntax spells `/target`. */
export function asIgnoreRule(pattern: string): string {
  return pattern.replace(/^(!?)\.\//, '$1/');
}

export function isGitData(path: string): boolean {
  return /(^|\/)\.git(\/|$)/.test(path);
}

export function decodeRules(bytes: Buffer): string {
  return new TextDecoder().decode(bytes);
}
