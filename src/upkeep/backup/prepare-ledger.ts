import type { StatePaths } from '../../base/state-paths.js';
import { latestSchema } from '../../storage/migrations.js';
import { storedSchema } from '../../storage/stored-schema.js';
import { finishSwap } from '../../storage/swap.js';

/**
 * The first thing that the holder of the daemon's lock does, before it reads the settings or opens the ledger:
 * finishes an interrupted restore, refuses a newer schema, and backs up and migrates an older one.
 */
export async function prepareLedger(paths: StatePaths): Promise<void> {
  finishSwap(paths.state);
  const schema = storedSchema(paths.ledger);
  if (schema && schema !== latestSchema()) {
    (await import('./upgrade.js')).upgradeLedger(paths);
  }
}
