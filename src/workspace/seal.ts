import { sha256 } from '../base/digest.js';
import { type Change, changesBetween, contentOf } from './entries.js';
import { anyFileIn } from './result-rules.js';
import type { RootView } from './root-view.js';
import type { ScannedEntry } from './scan.js';

/** The state of the ignored files that `protect` names, after `setup` or a check. Those may write them, and steps not. */
export interface Seal {
  digest: string;
  at: number;
}

/** The seal of a root. Undefined while its protected ignored files are as they were captured. */
export function sealOf(view: RootView): Seal | undefined {
  const changes = sealedChanges(view, changesBetween(view.captured.entries, view.entries));
  return changes.length > 0 ? { digest: digestOf(changes), at: Date.now() } : undefined;
}

/** The paths that have changed since the seal. Its digest decides, and its time only picks the paths to name. */
export function brokenSeal(view: RootView, differences: Change<ScannedEntry>[], seal?: Seal): string[] {
  const changes = sealedChanges(view, differences);
  if (!seal) {
    return changes.map(({ path }) => path);
  }
  if (seal.digest === digestOf(changes)) {
    return [];
  }
  const isNewer = ({ ctimeMs }: ScannedEntry) => ctimeMs >= seal.at;
  const written = changes.filter(({ after }) => after && isNewer(after));
  const withDeletions = view.entries.filter(
    (entry) => entry.type === 'directory' && isNewer(entry) && view.rules.isSealed(anyFileIn(entry.path)),
  );
  const named = [written, withDeletions, changes].find((list) => list.length > 0) ?? [{ path: 'what `setup` made' }];
  return named.map(({ path }) => path);
}

function sealedChanges({ rules }: RootView, differences: Change<ScannedEntry>[]): Change<ScannedEntry>[] {
  return differences.filter(({ path }) => rules.isSealed(path));
}

function digestOf(changes: Change[]): string {
  return sha256(JSON.stringify(changes.map(({ path, after }) => [path, after && contentOf(after)])));
}
