import { readdir } from 'node:fs/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { crashPoint } from '../../base/crash-points.js';
import type { Core } from '../../core/core.js';
import type { Amount } from '../../protocol/storage.js';
import { artifactDirectory, digestsAmong } from '../../workspace/store/layout.js';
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
  const sql = 'SELECT 1 FROM definitions WHERE artifact = :digest OR times_artifact = :digest LIMIT 1';
  return ledger.get(sql, { digest }) !== undefined;
}

export function templateDigests({ ledger }: Core): string[] {
  const sql = `SELECT artifact FROM definitions WHERE artifact IS NOT NULL
               UNION SELECT times_artifact FROM definitions WHERE times_artifact IS NOT NULL`;
  return ledger.all<{ artifact: string }>(sql).map(({ artifact }) => artifact);
}

/**
 * Removes the artifacts that nothing refers to or holds, and then the contents that only they needed. With `forgone`
 * it only adds up what would go.
 */
export async function pruneArtifacts(core: Core, amount: Amount, forgone?: Forgone): Promise<void> {
  const isUnused = (digest: string) => !isReferred(core, digest, forgone) && !core.holds.isArtifactHeld(digest);
  const without: string[] = [];
  for (const digests of batchesOf(digestsAmong(await readdir(core.paths.artifacts)))) {
    const unused = digests.filter(isUnused);
    const directories = unused.map((digest) => artifactDirectory(core.paths, digest));
    if (forgone) {
      without.push(...unused);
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
  if (!core.holds.isEverythingHeld) {
    const freed = await core.files.run('sweepPacks', { without: forgone && without });
    amount.bytes += freed;
  }
}

/** The base of a result is the capture of its job, which goes only together with its occurrence. */
function isReferred({ ledger }: Core, digest: string, forgone?: Forgone): boolean {
  const sql = `SELECT 1 FROM definitions WHERE artifact = :digest
               UNION ALL SELECT 1 FROM reservations WHERE artifact = :digest
               UNION ALL SELECT 1 FROM jobs WHERE artifact = :digest
               UNION ALL SELECT 1 FROM definitions WHERE times_artifact = :digest
               UNION ALL SELECT 1 FROM reservations WHERE times_artifact = :digest
               UNION ALL SELECT 1 FROM jobs WHERE times_artifact = :digest
               UNION ALL SELECT 1 FROM jobs WHERE start_artifact = :digest
               UNION ALL SELECT 1 FROM occurrences WHERE result_artifact = :digest
               UNION ALL SELECT 1 FROM occurrences WHERE outputs_artifact = :digest
               UNION ALL SELECT 1 FROM layers WHERE artifact = :digest
               LIMIT 1 OFFSET :forgone`;
  return ledger.get(sql, { digest, forgone: forgone?.get(digest) ?? 0 }) !== undefined;
}
