import { readdir } from 'node:fs/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { crashPoint } from '../../base/crash-points.js';
import type { Core } from '../../core/core.js';
import type { Amount } from '../../protocol/storage.js';
import { artifactDirectory } from '../../workspace/artifacts.js';
import { batchesOf, measure, reclaim, setAside, sum } from './reclaim.js';

/** How many references to each artifact a dry run would have removed. */
export type Forgone = Map<string, number>;

export function forgo(forgone: Forgone, digests: (string | null)[]): void {
  for (const digest of digests.filter((digest) => digest !== null)) {
    forgone.set(digest, (forgone.get(digest) ?? 0) + 1);
  }
}

/** Whether a schedule keeps this capture, so that pruning its runs would not free it. */
export function isTemplate({ ledger }: Core, digest: string): boolean {
  return ledger.get('SELECT 1 FROM definitions WHERE artifact = ? LIMIT 1', digest) !== undefined;
}

async function storedDigests({ paths }: Pick<Core, 'paths'>): Promise<string[]> {
  const names = await readdir(paths.artifacts);
  return names.filter((name) => /^v1-[0-9a-f]{64}$/.test(name)).map((name) => name.replace('-', ':'));
}

/** Removes the artifacts that nothing refers to or holds. With `forgone` it only adds up what would go. */
export async function pruneArtifacts(core: Core, amount: Amount, forgone?: Forgone): Promise<void> {
  const isUnused = (digest: string) => !isReferred(core, digest, forgone) && !core.holds.isArtifactHeld(digest);
  for (const digests of batchesOf(await storedDigests(core))) {
    const unused = digests.filter(isUnused);
    const directories = unused.map((digest) => artifactDirectory(core.paths, digest));
    if (forgone) {
      amount.count += unused.length;
      amount.bytes += sum(await measure(core, directories));
    } else if (unused.length > 0) {
      // No await since `isUnused`, so nothing can have begun to use them.
      for (const digest of unused) {
        core.holds.noteRemoval(digest);
      }
      const aside = directories.map((directory) => setAside(core, directory));
      crashPoint('prune-artifacts-aside');
      await reclaim(core, aside, amount, false);
    }
    await nextTurn();
  }
}

/** The base of a result is the capture of its job, which goes only together with its occurrence. */
function isReferred({ ledger }: Core, digest: string, forgone?: Forgone): boolean {
  const sql = `SELECT 1 FROM definitions WHERE artifact = :digest
               UNION ALL SELECT 1 FROM reservations WHERE artifact = :digest
               UNION ALL SELECT 1 FROM jobs WHERE artifact = :digest
               UNION ALL SELECT 1 FROM occurrences WHERE result_artifact = :digest
               LIMIT 1 OFFSET :forgone`;
  return ledger.get(sql, { digest, forgone: forgone?.get(digest) ?? 0 }) !== undefined;
}
