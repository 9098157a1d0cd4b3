import type { FileContext } from './context.js';
import { type Entry, treeDigest } from './entries.js';
import { isGitData } from './ignore-rules.js';
import { mayLeadToMatch, pathMatcher } from './path-patterns.js';
import { readSteadily } from './read-steadily.js';
import { requireHashable } from './root-budget.js';
import { scanTree } from './scan.js';

/** For work that ran in the source itself, which has no capture to compare with. */
export function findDeliverables(context: FileContext, { root, patterns }: { root: string; patterns: string[] }) {
  const matches = pathMatcher(patterns);
  const mayMatch = mayLeadToMatch(patterns);
  const entries = scanTree(root, {
    visit: ({ path, location }) => mayMatch(path) && !isGitData(path) && location !== context.paths.state,
  });
  const files = entries.filter(({ type, path }) => type === 'file' && matches(path));
  requireHashable(files, context.limits);
  for (const entry of files) {
    readSteadily(entry);
  }
  return hashDeliverables(patterns, entries);
}

/** One file has its own hash; a directory or a glob has the digest of its files. A link alone delivers nothing. */
export function hashDeliverables(patterns: string[], entries: Entry[]) {
  return patterns.map((pattern) => {
    const matches = pathMatcher([pattern]);
    const files = entries.filter(({ type, path }) => type === 'file' && matches(path) && !isGitData(path));
    const [first] = files;
    const sha256 = first?.path === pattern ? first.sha256 : first && treeDigest(files).replace('v1:', '');
    return { path: pattern, sha256: sha256 ?? null };
  });
}
