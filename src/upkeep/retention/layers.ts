import type { Core } from '../../core/core.js';
import { type Forgone, forgo } from './artifacts.js';
import { writeToFree } from './reclaim.js';

/** For each source and path. */
const mostCaches = 8;

const expired = `
  FROM layers WHERE CASE kind
    WHEN 'cache' THEN used_at <= :cutoff OR :mostCaches <= (
      SELECT count(*) FROM layers AS newer
      WHERE newer.kind = 'cache' AND newer.owner = layers.owner AND newer.path = layers.path
        AND newer.used_at > layers.used_at)
    WHEN 'left' THEN NOT EXISTS (SELECT 1 FROM occurrences WHERE id = owner AND resolved_at IS NULL)
    ELSE NOT EXISTS (SELECT 1 FROM definitions WHERE lineage_id = owner AND (status <> 'cancelled' OR updated_at > :cutoff))
  END`;

/** Lets go of caches that are old or surplus, and of carried paths that no run will be given. */
export async function pruneLayers(core: Core, cutoff: number, forgone?: Forgone): Promise<void> {
  const limits = { cutoff, mostCaches };
  const artifacts = core.ledger
    .all<{ artifact: string }>(`SELECT artifact ${expired}`, limits)
    .map((row) => row.artifact);
  if (forgone) {
    forgo(forgone, artifacts);
  } else if (artifacts.length > 0) {
    await writeToFree(core, () => core.ledger.run(`DELETE ${expired}`, limits));
  }
}
