import { basename, join } from 'node:path';
import { nearestExisting, type StatePaths } from '../../base/state-paths.js';
import type { Occurrence } from '../../protocol/records.js';
import { diskUse } from '../../storage/disk-use.js';
import { freeBytes } from '../../storage/durable.js';
import { listDirectory } from '../../storage/list-directory.js';
import { readLedger } from '../../storage/read-ledger.js';
import { sum } from './reclaim.js';

type Owner = Pick<Occurrence, 'id' | 'name' | 'state' | 'reason' | 'resolved_at'>;

export interface RootUse {
  path: string;
  bytes: number;
  /** Null if the ledger has no record of it, or can't be read. */
  occurrence: Owner | null;
}

export interface Usage {
  state: string;
  bytes: number;
  free_bytes: number;
  /** By part of the state directory: `roots`, `artifacts`, `logs`, `ledger`, `backups` and so on. */
  parts: Record<string, number>;
  /** The largest. */
  roots: RootUse[];
}

const rootsShown = 32;
const namedParts = ['roots', 'spares', 'artifacts', 'logs', 'ledger', 'backups', 'cache', 'tmp', 'reserve'];

/** What takes space in the state directory. It needs no daemon, no room and no working ledger. */
export function measureUsage(paths: StatePaths): Usage {
  const roots = listDirectory(paths.roots).map((name) => join(paths.roots, name));
  const largest = roots.map((path) => ({ path, bytes: diskUse(path) })).sort((left, right) => right.bytes - left.bytes);
  const parts = Object.fromEntries([...namedParts, 'other'].map((part) => [part, 0]));
  for (const name of listDirectory(paths.state)) {
    const part = partOf(paths, name);
    const bytes =
      part === 'roots'
        ? sum(largest.map((root) => root.bytes))
        : diskUse(join(paths.state, name), { mayBeMounted: true });
    parts[part] = (parts[part] ?? 0) + bytes;
  }
  const free_bytes = freeBytes(nearestExisting(paths.state));
  const shown = withOwners(paths, largest.slice(0, rootsShown));
  return { state: paths.state, bytes: sum(Object.values(parts)), free_bytes, parts, roots: shown };
}

function partOf(paths: StatePaths, name: string): string {
  if (name === basename(paths.packs)) {
    return 'artifacts';
  }
  return name.startsWith(basename(paths.ledger)) ? 'ledger' : namedParts.includes(name) ? name : 'other';
}

function withOwners(paths: StatePaths, roots: Omit<RootUse, 'occurrence'>[]): RootUse[] {
  try {
    return readLedger(paths, (database) => {
      const owner = database.prepare<[string], Owner>(
        'SELECT id, name, state, reason, resolved_at FROM occurrences WHERE id = ?',
      );
      return roots.map((root) => ({ ...root, occurrence: owner.get(basename(root.path)) ?? null }));
    });
  } catch {
    return roots.map((root) => ({ ...root, occurrence: null }));
  }
}
