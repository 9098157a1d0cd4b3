import { isUtf8 } from 'node:buffer';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { messageOf, SalError } from '../../base/errors.js';
import { realPath } from '../../base/state-paths.js';
import { decodeRules, IgnoreRules } from '../../workspace/ignore-rules.js';
import type { Issue } from '../plugins/api.js';

const mostFiles = 100_000;
const mostFileBytes = 1024 * 1024;
const neverEntered = /(^|\/)(\.git|node_modules|\.sal|\.claude\/worktrees)$/;
/** Git is often told to ignore these because they are personal, and they steer agents all the same. */
const personal = /(^|\/)(\.claude(\/|$)|CLAUDE(\.local)?\.md$)/;

const isMarkdown = (path: string) => /\.md$/i.test(path);

/** Decides what a scan leaves out. It must be shown each directory before anything in it. */
class Exclusions {
  readonly #excluded = new IgnoreRules();
  readonly #gitIgnored = new IgnoreRules();

  constructor(
    private readonly project: string,
    private readonly state: string,
  ) {}

  enter(directory: string, names = ['.salignore', '.gitignore']): void {
    for (const [name, rules] of [
      ['.salignore', this.#excluded],
      ['.gitignore', this.#gitIgnored],
    ] as const) {
      const path = join(this.project, directory, name);
      if (names.includes(name) && statSync(path, { throwIfNoEntry: false })?.isFile()) {
        rules.add(directory, decodeRules(readFileSync(path)));
      }
    }
  }

  has(path: string, isDirectory: boolean): boolean {
    return (
      (isDirectory && (neverEntered.test(path) || join(this.project, path) === this.state)) ||
      this.#excluded.matches(path, isDirectory) ||
      (!personal.test(path) && this.#gitIgnored.matches(path, isDirectory))
    );
  }
}

function isOutside(relativePath: string): boolean {
  return relativePath === '..' || relativePath.startsWith('../');
}

/** The Markdown files of a project, sorted. Links are not followed: what lies inside is found at its own path. */
export function listMarkdown(project: string, state: string): { paths: string[]; issues: Issue[] } {
  const exclusions = new Exclusions(project, state);
  const paths: string[] = [];
  const issues: Issue[] = [];
  const visit = (directory: string) => {
    const entries = readdirSync(join(project, directory), { withFileTypes: true });
    exclusions.enter(
      directory,
      entries.map(({ name }) => name),
    );
    for (const entry of entries) {
      const path = directory === '' ? entry.name : `${directory}/${entry.name}`;
      if (entry.isFile() && isMarkdown(path) && !exclusions.has(path, false)) {
        paths.push(path);
      } else if (entry.isSymbolicLink() && leavesProject(project, path) && !exclusions.has(path, false)) {
        const message = `${path} is a link that leaves the project, and was not followed.`;
        issues.push({ rule_id: 'link-not-followed', severity: 'info', nodes: [path], message });
      } else if (entry.isDirectory() && !exclusions.has(path, true) && paths.length <= mostFiles) {
        try {
          visit(path);
        } catch (error) {
          issues.push(unreadable(path, messageOf(error)));
        }
      }
    }
  };
  visit('');
  if (paths.length > mostFiles) {
    throw new SalError(
      'too_large',
      `${project} has over ${mostFiles} Markdown files.`,
      'Leave some out in .salignore.',
    );
  }
  return { paths: paths.sort(), issues };
}

function leavesProject(project: string, path: string): boolean {
  const location = join(project, path);
  const couldHoldNodes = isMarkdown(path) || /(^|\/)(\.claude|skills|agents|commands)(\/|$)/.test(path);
  return couldHoldNodes && existsSync(location) && isOutside(relative(project, realPath(location)));
}

/** Whether `listMarkdown` would list this path, which holds no links. */
export function isListed(project: string, state: string, path: string): boolean {
  if (isOutside(path) || !isMarkdown(path) || !existsSync(join(project, path))) {
    return false;
  }
  const exclusions = new Exclusions(project, state);
  const parts = path.split('/');
  const isReached = parts.every((_, depth) => {
    exclusions.enter(parts.slice(0, depth).join('/'));
    return !exclusions.has(parts.slice(0, depth + 1).join('/'), depth < parts.length - 1);
  });
  return isReached && statSync(join(project, path)).isFile();
}

/** The text of a file, or why there is none. */
export function readMarkdown(location: string): { text: string; problem?: string } {
  try {
    if (statSync(location).size > mostFileBytes) {
      return { text: '', problem: 'it is larger than the limit of 1 MiB' };
    }
    const bytes = readFileSync(location);
    return isUtf8(bytes) ? { text: bytes.toString() } : { text: '', problem: 'it is not UTF-8 text' };
  } catch (error) {
    return { text: '', problem: messageOf(error) };
  }
}

export function unreadable(path: string, problem: string): Issue {
  return { rule_id: 'unreadable', severity: 'warn', nodes: [path], message: `${path} was left out: ${problem}.` };
}
