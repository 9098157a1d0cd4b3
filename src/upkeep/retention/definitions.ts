import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Core } from '../../core/core.js';
import { type Forgone, forgo } from './artifacts.js';
import { batchSize, writeToFree } from './reclaim.js';

interface Ended {
  seq: number;
  lineage_id: string;
  artifact: string | null;
  times_artifact: string | null;
  /** Cancelled or replaced long enough ago, with nothing left to provision. */
  is_over: number;
  /** Its whole lineage is cancelled, and no run of it is kept. */
  is_forgettable: number;
}

/** Lets go of the captures of ended schedules, and of their records and receipts once their last run has gone. */
export async function pruneDefinitions(core: Core, cutoff: number, forgone?: Forgone): Promise<void> {
  for (let after: number | undefined = 0; after !== undefined; ) {
    const page: Ended[] = definitionsAfter(core, after, cutoff);
    const due = page.filter(({ is_over, is_forgettable, artifact }) => is_over && (is_forgettable || artifact));
    if (forgone) {
      forgo(
        forgone,
        due.flatMap(({ artifact, times_artifact }) => [artifact, times_artifact]),
      );
    } else if (due.length > 0) {
      await writeToFree(core, () => due.forEach((definition) => void forget(core, definition)));
    }
    await nextTurn();
    after = page.at(-1)?.seq;
  }
}

function definitionsAfter({ ledger }: Core, after: number, cutoff: number): Ended[] {
  return ledger.all<Ended>(
    `SELECT seq, lineage_id, artifact, times_artifact,
            status = 'cancelled' AND updated_at <= :cutoff
              AND NOT EXISTS (SELECT 1 FROM occurrences WHERE definition_id = ended.id AND resolved_at IS NULL) AS is_over,
            NOT EXISTS (
              SELECT 1 FROM definitions AS kin
              WHERE kin.lineage_id = ended.lineage_id
                AND (kin.status <> 'cancelled' OR kin.updated_at > :cutoff
                     OR EXISTS (SELECT 1 FROM occurrences WHERE definition_id = kin.id))) AS is_forgettable
     FROM definitions AS ended WHERE seq > :after ORDER BY seq LIMIT :batchSize`,
    { after, cutoff, batchSize },
  );
}

function forget({ ledger }: Core, { seq, lineage_id, is_forgettable }: Ended): void {
  ledger.run('UPDATE definitions SET artifact = NULL WHERE seq = ?', seq);
  if (is_forgettable) {
    ledger.run('DELETE FROM slot_receipts WHERE lineage_id = ?', lineage_id);
    ledger.run('DELETE FROM lineages WHERE id = ?', lineage_id);
    ledger.run('DELETE FROM definitions WHERE lineage_id = ?', lineage_id);
  }
}
