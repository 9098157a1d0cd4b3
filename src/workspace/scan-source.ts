import { join } from 'node:path';
import { isApplyAside } from './apply-aside.js';
import type { FileContext } from './context.js';
import { detachGit } from './git/detach.js';
import type { GitFacts } from './git/facts.js';
import { GitIgnored } from './git/git-ignored.js';
import { SourceRepositories } from './git/source-repositories.js';
import { asIgnoreRules, IgnoreRules, isGitData, readRules } from './ignore-rules.js';
import { confineLinks } from './links.js';
import { type ScannedEntry, scanTree } from './scan.js';
import { requireWithinLimits, SizeBudget, type SizeLimits } from './size-budget.js';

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
export async function scanSource(context: FileContext, request: Source) {
  const { source, gitignore, environment, limits } = request;
  const repositories = new SourceRepositories(source, environment);
  await repositories.askOutermost();
  let scanned = scanOnce(context, request, repositories.facts);
  // A nested repository is found only by a scan, and its rules change what `gitignore` leaves out.
  while ((await repositories.askNested(scanned.entries)) && gitignore) {
    scanned = scanOnce(context, request, repositories.facts);
  }
  const entries = await detachGit(source, scanned.entries, repositories.within(scanned.entries));
  requireWithinLimits(source, entries, limits);
  const warnings = [...repositories.warnings, ...scanned.warnings];
  return { entries, repositories, links: confineLinks(source, entries), warnings };
}

function scanOnce(context: FileContext, { source, exclude, gitignore, limits }: Source, facts?: GitFacts) {
  const { state } = context.paths;
  const budget = new SizeBudget(source, limits);
  const excluded = new IgnoreRules();
  const gitIgnored = gitignore ? new GitIgnored(facts ?? { repositories: [] }) : undefined;
  const warnings: string[] = [];
  const isLeftOut = ({ path, type, location }: ScannedEntry) =>
    location === state ||
    excluded.matches(path, type === 'directory') ||
    (gitIgnored && !isGitData(path) && gitIgnored.has(path, type === 'directory'));

  const entries = scanTree(source, {
    enter({ path, location }, names) {
      context.progress('scanning', budget.count, null);
      if (names.includes('.salignore')) {
        excluded.add(path, readRules(join(location, '.salignore')));
      }
      if (path === '') {
        excluded.add('', asIgnoreRules(exclude));
      }
      if (names.includes('.gitignore')) {
        gitIgnored?.add(path, readRules(join(location, '.gitignore')));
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
      if (!excluded.matches(path, false) && !isGitData(path)) {
        warnings.push(`${path} is a socket, FIFO or device, and was left out.`);
      }
    },
  });
  return { entries, warnings };
}
