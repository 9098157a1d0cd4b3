import { basename } from 'node:path';
import { crashPoint } from '../base/crash-points.js';
import { SalError } from '../base/errors.js';
import { statePaths } from '../base/state-paths.js';
import { storedSchema } from '../storage/stored-schema.js';
import { backupForSchema } from '../upkeep/backup/catalog.js';
import type { Backup } from '../upkeep/backup/format.js';
import { type Restored, restoreBackup } from '../upkeep/backup/restore.js';
import { withDaemonStopped } from '../upkeep/backup/state-access.js';
import { verifyBackup } from '../upkeep/backup/verify.js';
import { assignRole, type Installation, releaseOf } from './installation.js';
import {
  exclusively,
  requireReachable,
  requireStartable,
  type SwitchOptions,
  startService,
  stopService,
} from './lifecycle.js';
import { manifestPath, readManifest } from './manifest.js';
import { requireIntact } from './pins.js';
import { placeUnit } from './unit-file.js';

/** The release to return to, and the backup that it needs if the ledger has outgrown it. */
export function planRollback(installation: Installation): { previous: string; backup?: Backup } {
  const previous = releaseOf(installation, 'previous');
  if (!previous) {
    const hint = 'To give up a staged release, run `sal host install` with the current one.';
    const message = `There is no previous release in ${installation.prefix}.`;
    throw new SalError('not_found', message, releaseOf(installation, 'staged') ? hint : null);
  }
  const paths = statePaths(installation.state);
  const known = readManifest(manifestPath(previous)).schema;
  const stored = storedSchema(paths.ledger) ?? 0;
  if (stored <= known) {
    return { previous };
  }
  const backup = backupForSchema(paths, known);
  if (!backup) {
    throw new SalError(
      'not_found',
      `The ledger has schema ${stored}, the previous release knows ${known}, and no backup is old enough for it.`,
      'Stop the service, restore such a backup with `sal backup restore PATH`, and roll back again.',
    );
  }
  return { previous, backup };
}

/**
 * The ledger goes back before the code does. If this is cut short between the two, the newer release backs up and
 * migrates again, and the rollback can be repeated.
 */
export function rollBackService(
  installation: Installation,
  options: SwitchOptions,
  onRestored: (restored: Restored) => void,
): Promise<Restored | undefined> {
  return exclusively(installation, async () => {
    requirePossible(installation, options);
    await stopService(installation, options);
    const paths = statePaths(installation.state);
    // This finishes a restore that was cut short. And the daemon may have migrated since the first look.
    const { previous, backup } = withDaemonStopped(paths, () => planRollback(installation));
    const restored = backup && restoreBackup(paths, backup.path);
    if (restored) {
      onRestored(restored);
    }
    crashPoint('rollback-restored');
    assignRole(installation, 'staged', undefined);
    assignRole(installation, 'current', previous);
    assignRole(installation, 'previous', undefined);
    placeUnit(installation);
    options.note(`Returned to the release ${basename(previous)}.`);
    if (options.start) {
      await startService(installation, options);
    }
    return restored;
  });
}

/** A rollback that can't succeed leaves the service running. */
function requirePossible(installation: Installation, { start }: SwitchOptions): void {
  const { previous, backup } = planRollback(installation);
  requireIntact(previous);
  if (backup) {
    verifyBackup(backup.path);
  }
  if (start && backup) {
    // The backup brings its own settings.
    requireReachable(installation);
  } else if (start) {
    requireStartable(installation, previous);
  }
}
