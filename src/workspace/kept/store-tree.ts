import type { Fingerprint } from '../../storage/given-secrets.js';
import type { FileContext } from '../context.js';
import { byPath } from '../entries.js';
import { ancestorsOf } from '../file-names.js';
import type { ScannedEntry } from '../scan.js';
import { SecretGuard, type Secrets } from '../secret-guard.js';
import { requireSpace } from '../size-budget.js';
import { type Inspector, mayBeNew, type Stored, storeArtifact } from '../store/store-artifact.js';

/** The values that nothing kept from a run may hold. */
export interface RunSecretValues {
  secrets?: Secrets;
  /** Values that the run was given, and that have been replaced or removed since. */
  retired?: Fingerprint[];
}

export interface StoredTree extends Stored {
  /** The artifact that has these files with their own mtimes. */
  artifact: string;
}

/** Stores part of a root as an artifact, in which each entry has the path that it has in the root. */
export function storeTree(
  context: FileContext,
  part: ScannedEntry[],
  { secrets, retired }: RunSecretValues,
  inspectors: Inspector[] = [],
): StoredTree {
  const entries = withAncestors(part);
  requireSpace(context.paths, mayBeNew(context, entries));
  const guard = new SecretGuard(secrets, retired);
  guard.inspectNames(entries);
  const stored = storeArtifact(context, { entries, particulars: {}, inspectors: [guard, ...inspectors] });
  return { ...stored, artifact: stored.times ?? stored.digest };
}

function withAncestors(entries: ScannedEntry[]): ScannedEntry[] {
  const present = new Set(entries.map(({ path }) => path));
  const missing = new Set(entries.flatMap(({ path }) => ancestorsOf(path)).filter((path) => !present.has(path)));
  const directory = { type: 'directory', mode: 0o755, size: 0, mtime_ms: 0, ...notOnDisk } as const;
  return [...entries, ...Array.from(missing, (path) => ({ ...directory, path }))].sort(byPath);
}

/** Completes an entry that no scan found. */
export const notOnDisk = { location: '', stamp: '', ctimeMs: 0 };
