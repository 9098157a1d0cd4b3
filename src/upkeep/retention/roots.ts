import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Core } from '../../core/core.js';
import type { Occurrence } from '../../protocol/records.js';
import { batchesOf } from './reclaim.js';

/** The `reason` of a cancellation that gave up the root. */
export const discarded = 'discarded';

/** The root that sal made for an occurrence. Work that ran in place has none: its `root` is the user's source. */
export function privateRoot({ paths }: Pick<Core, 'paths'>, { id }: Pick<Occurrence, 'id'>): string {
  return join(paths.roots, id);
}

/** Whether its root holds nothing that is still wanted. Without a result, the root is the only copy of the work. */
export function hasSpentRoot(occurrence: Pick<Occurrence, 'resolved_at' | 'reason'> & { result: unknown }): boolean {
  return occurrence.resolved_at !== null && (occurrence.result !== null || occurrence.reason === discarded);
}

/** Spent roots that are still there, because a crash or a failure came before their removal. */
export async function spentRoots(core: Core): Promise<string[]> {
  const spent: string[] = [];
  for (const ids of batchesOf(await readdir(core.paths.roots))) {
    const rows = core.ledger.all<Pick<Occurrence, 'id' | 'resolved_at' | 'reason'> & { result: string | null }>(
      'SELECT id, resolved_at, reason, result FROM occurrences WHERE id IN (SELECT value FROM json_each(?))',
      JSON.stringify(ids),
    );
    spent.push(...rows.filter(hasSpentRoot).map((row) => privateRoot(core, row)));
    await nextTurn();
  }
  return spent;
}
