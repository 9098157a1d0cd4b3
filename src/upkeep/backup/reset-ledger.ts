import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { dropScanData } from '../../audit/queue/reset.js';
import { codeOf } from '../../base/errors.js';
import type { StatePaths } from '../../base/state-paths.js';
import { migrate } from '../../storage/migrations.js';
import { storedSchema } from '../../storage/stored-schema.js';
import { createBackup } from './create.js';
import { withDatabase } from './databases.js';
import { type Backup, ledgerName } from './format.js';
import { type Restored, replaceLedger } from './restore.js';
import { explaining, withDaemonStopped } from './state-access.js';
import { requireLedger } from './upgrade.js';

/** Begins an empty ledger that has the old one's spent keys. Settings, secrets, roots, logs and backups stay. */
export function resetLedger(paths: StatePaths): { backup: Backup | null; reset: Restored['restore'] } {
  return explaining(`reset ${paths.ledger}`, () =>
    withDaemonStopped(paths, () => {
      const backup = backUpUnlessDamaged(paths);
      const reset = replaceLedger(paths, { backup: null, since: 0, state: paths.state }, [], (staging) => {
        closeSync(openSync(join(staging, ledgerName), 'wx', 0o600));
        withDatabase(join(staging, ledgerName), {}, migrate);
      });
      dropScanData(paths.state);
      return { backup, reset };
    }),
  );
}

/** A reset is the way out of a lost or corrupt ledger that has no backup, and the file is kept all the same. */
function backUpUnlessDamaged(paths: StatePaths): Backup | null {
  if (!storedSchema(paths.ledger)) {
    return null;
  }
  try {
    requireLedger(paths);
    return createBackup(paths, { reason: 'reset' });
  } catch (error) {
    if (codeOf(error) === 'damaged') {
      return null;
    }
    throw error;
  }
}
