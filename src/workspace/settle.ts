import { withResult } from './artifacts.js';
import { type Baseline, ignoredChanges, sinceBaseline } from './baseline.js';
import { type CheckOutputs, isCheckOutput } from './check-outputs.js';
import type { FileContext } from './context.js';
import { hashDeliverables } from './deliverables.js';
import { type Change, changesBetween, indexByPath, rootDigest, treeDigest } from './entries.js';
import { ancestorsOf } from './file-names.js';
import { isGitData } from './ignore-rules.js';
import type { RunSecretValues } from './kept/store-tree.js';
import { requireResultMayFit } from './root-budget.js';
import { type RootRequest, type RootView, viewRoot } from './root-view.js';
import type { ScannedEntry } from './scan.js';
import { scanRoot } from './scan-root.js';
import { brokenSeal, type Seal } from './seal.js';
import { SecretGuard } from './secret-guard.js';
import { requireSpace, requireWithinLimits, type SizeLimits } from './size-budget.js';
import { mayBeNew, storeArtifact } from './store/store-artifact.js';

export interface FrozenResult {
  tree_digest: string;
  artifact: string | null;
  changed: number;
  changes: { path: string; change: 'added' | 'modified' | 'deleted' }[];
  ignored_changed: number;
  ignored_changes: FrozenResult['changes'];
  deliverables: { path: string; sha256: string | null }[];
  protected_changes: string[];
}

interface FreezeRequest extends RootRequest, RunSecretValues {
  checkOutputs: CheckOutputs;
  seal?: Seal;
  baseline?: Baseline;
  /** Whether nothing but `setup` has run, which has not finished. */
  isInSetup?: boolean;
  limits: SizeLimits;
}

/** A change, of which it matters only whether there was a file before and after. */
type Sides = { path: string; before?: unknown; after?: unknown };

const pathsListed = 100;
const ignoredPathsListed = 20;

/** Syncs what has changed in a root, and returns its digest. */
export function settleRoot(context: FileContext, { root, changedSince }: Pick<RootRequest, 'root' | 'changedSince'>) {
  return rootDigest(scanRoot(context, root, { changedSince }));
}

/** Settles a root, and saves the files that differ from its capture as an artifact. */
export function freezeResult(context: FileContext, request: FreezeRequest) {
  const view = viewRoot(context, request, (present, { captured, rules }) => {
    const isOfResult = (path: string) => !Object.hasOwn(request.checkOutputs, path) && rules.counts(path);
    requireResultMayFit({ captured: captured.entries, present }, isOfResult, request.limits);
  });
  const { captured, rules, entries } = view;
  const ofSteps = entries.filter((entry) => !isCheckOutput(request.checkOutputs, entry));
  const differences = changesBetween(captured.entries, ofSteps);
  const changes = differences.filter(({ path }) => rules.counts(path));
  const ignored = request.isInSetup
    ? []
    : sinceBaseline(context.paths, ignoredChanges(view, request, ofSteps, differences), request.baseline);
  const guarded = differences.map(({ path }) => path).filter(rules.isGuarded);
  const written = changes.flatMap((change) => change.after ?? []);
  const deleted = changes.length > 0 ? deletedPaths(view, changes) : [];
  const artifact = changes.length === 0 ? null : saveResult(context, request, written, deleted);
  const result: FrozenResult = {
    tree_digest: artifact
      ? treeDigest(withResult(captured.entries, { entries: written, deleted }))
      : request.origin.artifact,
    artifact,
    changed: changes.length,
    changes: changes.slice(0, pathsListed).map(summarize),
    ignored_changed: ignored.length,
    ignored_changes: ignored.sort(byInterest).slice(0, ignoredPathsListed).map(summarize),
    deliverables: hashDeliverables(request.patterns.deliverables, ofSteps),
    protected_changes: [...guarded, ...brokenSeal(view, differences, request.seal)].slice(0, pathsListed),
  };
  return { digest: view.digest, result };
}

/** Puts a patched dependency before the caches that were written around it. */
function byInterest(left: Sides, right: Sides): number {
  const rank = ({ path, before }: Sides) => (path.endsWith('.pyc') ? 2 : before ? 0 : 1);
  return rank(left) - rank(right);
}

export function summarize({ path, before, after }: Sides): FrozenResult['changes'][number] {
  return { path, change: before ? (after ? 'modified' : 'deleted') : 'added' };
}

/** The deleted files, and the directories that went with them. An ignored directory stays, even an empty one. */
function deletedPaths({ captured, entries, rules }: RootView, changes: Change[]): string[] {
  const present = indexByPath(entries);
  const touched = new Set(changes.flatMap(({ path }) => [...ancestorsOf(path), path]));
  const counts = (path: string) =>
    touched.has(path) || !captured.ignored.has(path, true) || (rules.isDeliverable(path) && !isGitData(path));
  const directories = captured.entries.filter(
    ({ path, type }) => type === 'directory' && present.get(path)?.type !== 'directory' && counts(path),
  );
  return [...changes.filter((change) => !change.after), ...directories].map(({ path }) => path).sort();
}

function saveResult(
  context: FileContext,
  { origin: { artifact: base }, limits, secrets, retired }: FreezeRequest,
  entries: ScannedEntry[],
  deleted: string[],
): string {
  requireWithinLimits('The result', entries, limits);
  requireSpace(context.paths, mayBeNew(context, entries));
  const guard = new SecretGuard(secrets, retired);
  guard.inspectNames(entries);
  const mustRead = () => guard.isOnWatch;
  return storeArtifact(context, { entries, particulars: { base, deleted }, inspectors: [guard], mustRead }).digest;
}
