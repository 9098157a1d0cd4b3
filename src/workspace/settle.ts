import { requireNoMounts } from '../storage/mounts.js';
import { Artifact, manifestDigest, withResult } from './artifacts.js';
import type { FileContext } from './context.js';
import { type Change, changesBetween, contentOf, type Entry, indexByPath, rootDigest, treeDigest } from './entries.js';
import { isGitData } from './ignore-rules.js';
import { pathMatcher } from './path-patterns.js';
import { readSteadily } from './read-steadily.js';
import { type ResultPatterns, ResultRules } from './result-rules.js';
import { requireHashable, requireResultMayFit } from './root-budget.js';
import { type ScannedEntry, scanTree } from './scan.js';
import { scanRoot } from './scan-root.js';
import type { Secrets } from './secret-guard.js';
import { requireSpace, SizeBudget, type SizeLimits } from './size-budget.js';
import { reuseArtifact, storeArtifact } from './store-artifact.js';

/** Path to content, for the files that checks wrote. They stay out of the result until something else changes them. */
export type CheckOutputs = Record<string, string>;

export interface RootState {
  root: string;
  base: string;
  patterns: ResultPatterns;
  checkOutputs: CheckOutputs;
  changedSince?: number;
}

export interface FrozenResult {
  tree_digest: string;
  artifact: string | null;
  changed: number;
  changes: { path: string; change: 'added' | 'modified' | 'deleted' }[];
  deliverables: { path: string; sha256: string | null }[];
  protected_changes: string[];
}

type FreezeRequest = RootState & { limits: SizeLimits; secrets?: Secrets };

const pathsListed = 100;

/** Syncs what has changed in a root, and returns its digest. */
export function settleRoot(context: FileContext, { root, changedSince }: Pick<RootState, 'root' | 'changedSince'>) {
  return rootDigest(scanRoot(context, root, { changedSince }));
}

/** Settles a root, and saves the files that differ from its capture as an artifact. */
export function freezeResult(context: FileContext, state: FreezeRequest) {
  const { base, rules, entries } = look(context, state, state.limits);
  const ofSteps = entries.filter((entry) => state.checkOutputs[entry.path] !== contentOf(entry));
  const differences = changesBetween(base.manifest.entries, ofSteps);
  const changes = differences.filter((change) => rules.counts(change.path));
  const written = changes.flatMap((change) => change.after ?? []);
  const deleted = deletedPaths(base.manifest.entries, entries, changes);
  const artifact = changes.length === 0 ? null : saveResult(context, state, written, deleted);
  const result: FrozenResult = {
    tree_digest: artifact ? treeDigest(withResult(base.manifest.entries, { entries: written, deleted })) : base.digest,
    artifact,
    changed: changes.length,
    changes: changes.slice(0, pathsListed).map(summarize),
    deliverables: hashDeliverables(state.patterns.deliverables, ofSteps),
    protected_changes: differences
      .map((change) => change.path)
      .filter((path) => rules.isGuarded(path))
      .slice(0, pathsListed),
  };
  return { digest: rootDigest(entries), result };
}

/** After a check: which files of the frozen result it rewrote, and which files it added. */
export function auditRoot(context: FileContext, state: RootState & { result: string | null }) {
  const { base, rules, entries } = look(context, state);
  const result = state.result ? new Artifact(context.paths, state.result).manifest : undefined;
  const differences = changesBetween(withResult(base.manifest.entries, result), entries);
  const changes = differences.filter(({ path }) => rules.counts(path) || rules.isGuarded(path));
  const added = changes.flatMap(({ before, after }) => (!before && after ? [[after.path, contentOf(after)]] : []));
  return {
    digest: rootDigest(entries),
    rewritten: changes.filter((change) => change.before).map((change) => change.path),
    checkOutputs: Object.fromEntries(added) as CheckOutputs,
  };
}

/** For work that ran in the source itself, which has no capture to compare with. */
export function findDeliverables(context: FileContext, { root, patterns }: { root: string; patterns: string[] }) {
  const matches = pathMatcher(patterns);
  const entries = patterns.length > 0 ? scanTree(root, { visit: ({ path }) => !isGitData(path) }) : [];
  const files = entries.filter(({ type, path }) => type === 'file' && matches(path));
  requireHashable(files, context.limits);
  for (const entry of files) {
    readSteadily(entry);
  }
  return hashDeliverables(patterns, entries);
}

export function summarize({ path, before, after }: Change): FrozenResult['changes'][number] {
  return { path, change: before ? (after ? 'modified' : 'deleted') : 'added' };
}

function look(
  context: FileContext,
  { root, base: digest, patterns, changedSince, checkOutputs }: RootState,
  resultLimits?: SizeLimits,
) {
  // A mount hides files, which would pass for deleted, and shows others, which no result would hold.
  requireNoMounts(root);
  const base = new Artifact(context.paths, digest);
  const rules = new ResultRules(base, patterns);
  const isOfResult = (path: string) => !checkOutputs[path] && rules.counts(path);
  const beforeHashing = (present: Entry[]) =>
    resultLimits && requireResultMayFit({ captured: base.manifest.entries, present }, isOfResult, resultLimits);
  return {
    base,
    rules,
    entries: scanRoot(context, root, { changedSince, isSensitive: rules.isSensitive, beforeHashing }),
  };
}

/** The deleted files, and the directories that went with them. */
function deletedPaths(before: Entry[], after: Entry[], changes: Change[]): string[] {
  const present = indexByPath(changes.length > 0 ? after : []);
  const isGone = ({ path, type }: Entry) => type === 'directory' && present.get(path)?.type !== 'directory';
  const directories = changes.length > 0 ? before.filter((entry) => isGone(entry) && !isGitData(entry.path)) : [];
  return [...changes.filter((change) => !change.after), ...directories].map(({ path }) => path).sort();
}

function saveResult(
  context: FileContext,
  { base, limits, secrets }: FreezeRequest,
  entries: ScannedEntry[],
  deleted: string[],
): string {
  const digest = manifestDigest({ base, entries, deleted });
  if (reuseArtifact(context, digest)) {
    return digest;
  }
  const budget = new SizeBudget('The result', limits);
  for (const entry of entries) {
    budget.add(entry);
  }
  budget.requireWithinLimits();
  requireSpace(context.paths.state, entries, 1);
  return storeArtifact(context, entries, { base, deleted }, secrets);
}

/** One file has its own hash; a directory or a glob has the digest of its files. A link alone delivers nothing. */
function hashDeliverables(patterns: string[], entries: Entry[]): FrozenResult['deliverables'] {
  return patterns.map((pattern) => {
    const matches = pathMatcher([pattern]);
    const files = entries.filter(({ type, path }) => type === 'file' && matches(path) && !isGitData(path));
    const [first] = files;
    const sha256 = first?.path === pattern ? first.sha256 : first && treeDigest(files).replace('v1:', '');
    return { path: pattern, sha256: sha256 ?? null };
  });
}
