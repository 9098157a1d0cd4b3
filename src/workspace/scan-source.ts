import { spawnSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isApplyAside } from './apply-aside.js';
import type { FileContext } from './context.js';
import { detachGit } from './detach-git.js';
import { ancestorsOf, onDisk, parentOf } from './file-names.js';
import type { GitFacts } from './git/facts.js';
import { asIgnoreRule, decodeRules, IgnoreRules, isGitData } from './ignore-rules.js';
import { confineLinks } from './links.js';
import { readable, type ScannedEntry, scanTree } from './scan.js';
import { SizeBudget, type SizeLimits } from './size-budget.js';

export interface Source {
  /** A real path. */
  source: string;
  exclude: string[];
  gitignore: boolean;
  limits: SizeLimits;
  /** The job's, in which git is found and run. */
  environment: Record<string, string>;
}

/** Lists what a capture of the source holds, and what a person should know about the rest. */
export async function scanSource(context: FileContext, { source, exclude, gitignore, limits }: Source) {
  const { state } = context.paths;
  const budget = new SizeBudget(source, limits);
  const excluded = new IgnoreRules();
  const gitIgnored = gitignore ? new GitIgnored(source) : undefined;
  const special: string[] = [];
  const isLeftOut = ({ path, type, location }: ScannedEntry) =>
    location === state || excluded.matches(path, type === 'directory') || gitIgnored?.has(path, type === 'directory');

  const scanned = scanTree(source, {
    enter({ path, location }, names) {
      context.progress('scanning', budget.count, null);
      if (names.includes('.salignore')) {
        excluded.add(path, readRules(join(location, '.salignore')));
      }
      if (path === '' && exclude.length > 0) {
        excluded.add('', exclude.map(asIgnoreRule).join('\n'));
      }
      if (names.includes('.gitignore')) {
        gitIgnored?.rules.add(path, readRules(join(location, '.gitignore')));
      }
    },
    visit(entry) {
      if (isLeftOut(entry) || isApplyAside(entry.location)) {
        return false;
      }
      budget.add(entry);
      return true;
    },
    special(path) {
      if (!excluded.matches(path, false)) {
        special.push(`${path} is a socket, FIFO or device, and was left out.`);
      }
    },
  });
  const { entries, warnings } = detachGit(source, scanned, (entry) => budget.add(entry));
  budget.requireWithinLimits();
  const git = undefined as GitFacts | undefined;
  return {
    entries,
    git,
    tracked_ignored: trackedIgnored(source),
    warnings: [...warnings, ...special, ...confineLinks(source, entries)],
  };
}

/** Tracked files that an ignore rule matches. To git they are not ignored, so neither are they here. */
function trackedIgnored(source: string): string[] {
  if (!statSync(join(source, '.git'), { throwIfNoEntry: false })) {
    return [];
  }
  const options = ['-c', 'core.fsmonitor=false', '-c', 'core.excludesFile=/dev/null'];
  const listing = ['ls-files', '-z', '--cached', '--ignored', '--exclude-standard'];
  const env = { PATH: process.env.PATH, HOME: process.env.HOME };
  const git = spawnSync('git', [...options, ...listing], { cwd: source, env, timeout: 60_000, maxBuffer: 2 ** 26 });
  return git.status === 0 ? git.stdout.toString().split('\0').slice(0, -1) : [];
}

class GitIgnored {
  readonly rules = new IgnoreRules();
  readonly #tracked: Set<string>;

  constructor(source: string) {
    this.#tracked = new Set(trackedIgnored(source).flatMap((path) => [...ancestorsOf(path), path]));
    if (statSync(join(source, '.git'), { throwIfNoEntry: false })?.isDirectory()) {
      this.rules.add('', readRules(join(source, '.git/info/exclude')));
    }
  }

  has(path: string, isDirectory: boolean): boolean {
    if (isGitData(path) || this.#tracked.has(path)) {
      return false;
    }
    // An ignored directory is entered only for the sake of a tracked file in it.
    return this.#tracked.has(parentOf(path))
      ? this.rules.covers(path, isDirectory)
      : this.rules.matches(path, isDirectory);
  }
}

function readRules(location: string): string {
  return readable(location, () => {
    const isFile = statSync(onDisk(location), { throwIfNoEntry: false })?.isFile();
    return isFile ? decodeRules(readFileSync(onDisk(location))) : '';
  });
}
