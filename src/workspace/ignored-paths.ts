import type { Entry } from './entries.js';
import { parentOf } from './file-names.js';
import type { GitFacts } from './git/facts.js';
import { GitIgnored } from './git/git-ignored.js';
import { asIgnoreRule, decodeRules, IgnoreRules } from './ignore-rules.js';

/** A capture, whether it is stored or only scanned. */
export interface CapturedTree<E extends Entry> {
  entries: E[];
  /** Called only for files of ignore rules. */
  read(entry: E): Buffer;
  /** From the manifest, for a binding that has no git facts. */
  tracked_ignored?: string[];
}

/**
 * Tells which paths are ignored by git, by a .salignore or by the plan's `exclude`, with the rules as they were
 * captured. A path need not be in the capture.
 */
export function ignoredPaths<E extends Entry>(tree: CapturedTree<E>, exclude: string[], facts?: GitFacts) {
  const ruleFiles = (name: RegExp) =>
    tree.entries
      .filter(({ type, path }) => type === 'file' && name.test(path))
      .map((entry) => ({ directory: parentOf(entry.path), rules: decodeRules(tree.read(entry)) }));
  const ofTreeAlone = (): GitFacts => {
    const local_rules = ruleFiles(/^\.git\/info\/exclude$/)[0]?.rules;
    return { repositories: [{ path: '', local_rules, tracked: tree.tracked_ignored }] };
  };
  const git = new GitIgnored(facts?.repositories.length ? facts : ofTreeAlone(), tree.entries);
  for (const { directory, rules } of ruleFiles(/(^|\/)\.gitignore$/)) {
    git.add(directory, rules);
  }
  const excluded = new IgnoreRules();
  for (const { directory, rules } of ruleFiles(/(^|\/)\.salignore$/)) {
    excluded.add(directory, rules);
  }
  excluded.add('', exclude.map(asIgnoreRule).join('\n'));
  return (path: string, isDirectory = false): boolean =>
    excluded.covers(path, isDirectory) || git.has(path, isDirectory);
}
