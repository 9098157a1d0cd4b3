import { readdir } from 'node:fs/promises';
import { setTimeout as delay } from 'node:timers/promises';
import { untilGone } from '../../test/rigs/frozen.mjs';
import { hold } from './violation.mjs';

/** Each strikes, and returns once a ready daemon is serving again. */
export const faults = {
  async 'kill-daemon'(rig) {
    await rig.kill(rig.daemon.pid);
    await rig.status();
  },

  async 'kill-supervisor'(rig, round) {
    const { pid, supervisor_pid } = rig.daemon;
    await rig.kill(...(round.random.chance(50) ? [supervisor_pid, pid] : [supervisor_pid]));
    await untilGone([pid]);
    const orphans = await rig.backingUp();
    await rig.start();
    const survivors = (await rig.backingUp()).filter((pid) => orphans.includes(pid));
    hold(9, survivors.length === 0, 'a backup of the last daemon goes on beside the next');
    round.count('scheduled backups that were orphaned', orphans.length);
  },

  async 'lost-replies'(_rig, round) {
    round.isLosingReplies = true;
    await delay(250);
    round.isLosingReplies = false;
  },

  async 'disk-full'(rig, round) {
    round.isDiskFailed = true;
    rig.disk.fill();
    await failsClosed(rig, round, () => rig.disk.free());
    if (round.random.chance(20)) {
      await restartWhenFreed(rig, round);
    } else {
      await rig.sal('daemon', 'stop', '--now');
      await rig.start();
    }
    round.isDiskFailed = false;
  },

  async 'fsync-eio'(rig, round) {
    round.isDiskFailed = true;
    await rig.whileFrozen(() => rig.disk.failDevice());
    await failsClosed(rig, round, () => {});
    await reboot(rig, round);
  },

  async 'power-cut'(rig, round) {
    round.isDiskFailed = true;
    await rig.cutPower();
    await reboot(rig, round);
  },
};

async function restartWhenFreed(rig, { count }) {
  rig.set(['storage', 'restartWhenFreed'], true);
  while (!(await rig.status()).ready) {
    await delay(250);
  }
  rig.set(['storage', 'restartWhenFreed'], false);
  count('restarts once the disk had room');
}

async function reboot(rig, round) {
  await rig.kill(rig.daemon.supervisor_pid, rig.daemon.pid, ...rig.commands);
  await rig.kill(...(await rig.backingUp()));
  rig.disk.repair();
  await rig.start();
  round.isDiskFailed = false;
}

/** Writes until one fails. From then on the same daemon must answer reads and refuse writes, repaired or not. */
async function failsClosed(rig, { plans, source, count }, repair) {
  const { pid } = rig.daemon;
  const write = () => rig.client.mutate('sessions.create', { cwd: source }).then(Boolean, () => false);
  // A full disk takes commits for as long as the log has room that it took earlier.
  for (let writes = 0; await write(); writes++) {
    hold(7, writes < 5000, 'a failed disk goes on accepting writes');
  }
  repair();
  // XFS may shut down whole, reads included. The daemon then can't see its locks, and ends itself.
  if (rig.filesystem === 'xfs' && !(await readdir(rig.state).catch(() => false))) {
    count('filesystems that shut down whole');
    return;
  }
  const status = await rig.status();
  hold(7, status.pid === pid && !status.ready, `after a failed write the daemon is ${JSON.stringify(status)}`);
  const refusal = await rig.client.mutate('jobs.submit', { cwd: source, plan: plans.quick }).catch((error) => error);
  hold(7, refusal.exitCode === 6, `an unready daemon answered a new job with ${JSON.stringify(refusal)}`);
}
