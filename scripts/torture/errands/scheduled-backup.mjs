import { setTimeout as delay } from 'node:timers/promises';
import { statePaths } from '../../../dist/base/state-paths.js';
import { removeTree } from '../../../dist/storage/durable.js';
import { listBackups } from '../../../dist/upkeep/backup/catalog.js';
import { verifyBackup } from '../../../dist/upkeep/backup/verify.js';
import { eventually, hold } from '../violation.mjs';

/**
 * Has a backup fall due just before the fault. There must then be one, and none that is half made. A second is allowed
 * only if the first was orphaned, since the next daemon doesn't know of it.
 */
export async function scheduledBackup(round) {
  const { rig, random, count } = round;
  const list = () => listBackups(statePaths(rig.state), (message) => hold(4, false, message));
  const scheduled = () => list().filter(({ reason }) => reason === 'scheduled');
  rig.set(['backups'], { everyMs: 3_600_000 });
  await rig.client.query('daemon.reload', {});
  await delay(random.below(500));
  return {
    settle: () => eventually(1, () => scheduled().length > 0, 'a backup was due, and none has been taken'),
    async audit() {
      rig.set(['backups'], {});
      await rig.gone(...(await rig.backingUp()));
      const backups = scheduled();
      const isAllowed = backups.length >= 1 && backups.length <= 1 + round.orphanedBackups;
      hold(2, isAllowed, `one backup was due, and there are ${backups.length}`);
      for (const { path } of backups) {
        verifyBackup(path);
        removeTree(path);
      }
      count('scheduled backups', backups.length);
      count('scheduled backups that were orphaned', round.orphanedBackups);
    },
  };
}
