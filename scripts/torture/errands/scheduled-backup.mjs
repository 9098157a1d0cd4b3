import { setTimeout as delay } from 'node:timers/promises';
import { statePaths } from '../../../dist/base/state-paths.js';
import { removeTree } from '../../../dist/storage/durable.js';
import { listBackups } from '../../../dist/upkeep/backup/catalog.js';
import { verifyBackup } from '../../../dist/upkeep/backup/verify.js';
import { untilGone } from '../../../test/rigs/frozen.mjs';
import { eventually, hold } from '../violation.mjs';

/** Has a backup fall due just before the fault. There must then be exactly one, and none that is half made. */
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
      await untilGone(await rig.backingUp());
      const backups = scheduled();
      hold(2, backups.length === 1, `one backup was due, and there are ${backups.length}`);
      for (const { path } of backups) {
        verifyBackup(path);
        removeTree(path);
      }
      count('scheduled backups', backups.length);
    },
  };
}
