import { readFileSync, statSync } from 'node:fs';
import ignore, { type Ignore } from 'ignore';
import { SalError } from '../base/errors.js';
import { ancestorsOf, onDisk, parentOf } from './file-names.js';
import { readable } from './scan.js';

const mostInnerGlobstars = 4;

/** Rules in the syntax of .gitignore, each set belonging to a directory. */
export class IgnoreRules {
  readonly #byDirectory = new Map<string, Ignore>();

  constructor(private readonly options: { ignoreCase?: boolean } = {}) {}

  add(directory: string, rules: string): void {
    if (rules !== '') {
      this.#byDirectory.set(
        directory,
        (this.#byDirectory.get(directory) ?? this.#newSet()).add(withFewGlobstars(rules)),
      );
    }
  }

  /** For a walk from the top, which never enters an ignored directory. The innermost rule that matches decides. */
  matches(path: string, isDirectory: boolean): boolean {
    if (this.#byDirectory.size === 0) {
      return false;
    }
    for (const directory of ['', ...ancestorsOf(path)].reverse()) {
      const relative = path.slice(directory === '' ? 0 : directory.length + 1);
      const verdict = this.#rulesFor(directory, parentOf(relative))?.test(isDirectory ? `${relative}/` : relative);
      if (verdict?.ignored || verdict?.unignored) {
        return verdict.ignored;
      }
    }
    return false;
  }

  /** The library ignores all inside a directory that a set ignores, though an inner set may have taken that back. */
  #rulesFor(directory: string, parent: string): Ignore | undefined {
    const rules = this.#byDirectory.get(directory);
    if (!rules || parent === '' || !rules.ignores(`${parent}/`)) {
      return rules;
    }
    const reopened = [...ancestorsOf(parent), parent].map((path) => `!${ruleForPath(path)}/`);
    return this.#newSet().add(rules).add(reopened);
  }

  #newSet(): Ignore {
    return ignore({ ignorecase: this.options.ignoreCase ?? false, allowRelativePaths: true });
  }

  /** Whether it, or a directory that holds it, is ignored. */
  covers(path: string, isDirectory = false): boolean {
    return ancestorsOf(path).some((directory) => this.matches(directory, true)) || this.matches(path, isDirectory);
  }
}

/** The `ignore` package backtracks over each globstar inside a rule, so its time is the path's depth to that power. */
function withFewGlobstars(rules: string): string {
  const collapsed = rules.replace(/(\/\*{2,})+(?=\/)/g, '/**');
  const isCostly = (rule: string) =>
    !rule.startsWith('#') && rule.split(/\/\*\*(?=\/)/).length - 1 > mostInnerGlobstars;
  const costly = collapsed.split('\n').find(isCostly);
  if (costly) {
    const message = `The ignore rule ${JSON.stringify(costly)} has more than ${mostInnerGlobstars} of "/**/".`;
    throw new SalError('invalid_input', message, 'Simplify it, in .gitignore, .salignore or `workspace.exclude`.');
  }
  return collapsed;
}

/** For a plan's `exclude`. People write `./target` for the one at the top, which .gitignore spells `/target`. */
export function asIgnoreRules(patterns: string[]): string {
  return patterns.map((pattern) => pattern.replace(/^(!?)\.\//, '$1/')).join('\n');
}

/** The rule that matches one path from the top, whatever its characters. */
export function ruleForPath(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, '\\$&')}`;
}

export function isGitData(path: string): boolean {
  return /(^|\/)\.git(\/|$)/.test(path);
}

/** Empty unless a file is there. */
export function readRules(location: string): string {
  return readable(location, () => {
    const isFile = statSync(onDisk(location), { throwIfNoEntry: false })?.isFile();
    return isFile ? decodeRules(readFileSync(onDisk(location))) : '';
  });
}

export function decodeRules(bytes: Buffer): string {
  return new TextDecoder().decode(bytes);
}
