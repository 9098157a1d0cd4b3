import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { identityOf } from '../../dist/executors/process-table.js';

/** Makes a change while every thread of these processes is stopped, so that it falls between their writes. */
export async function whileFrozen(pids, change) {
  signal(pids, 'SIGSTOP');
  try {
    while (!pids.every(isFrozen)) {
      await delay(1);
    }
    await change();
  } finally {
    signal(pids, 'SIGCONT');
  }
}

/**
 * Cuts the power of a disk and of the processes that use it. None may outlive the cut, as none outlives a real one: ext4 can
 * report success for an fsync that its shutdown has overtaken, and the process would then acknowledge a write that is lost.
 */
export async function cutPowerUnder(disk, pids) {
  await whileFrozen(pids, () => {
    disk.cutPower();
    signal(pids, 'SIGKILL');
  });
  await untilGone(pids);
}

export async function untilGone(pids) {
  while (pids.some((pid) => identityOf(pid) !== null)) {
    await delay(5);
  }
}

export function signal(pids, name) {
  for (const pid of pids.filter((pid) => identityOf(pid) !== null)) {
    try {
      process.kill(pid, name);
    } catch (error) {
      // One that was dying may have gone since.
      assert.equal(error.code, 'ESRCH');
    }
  }
}

function isFrozen(pid) {
  try {
    const stats = readdirSync(`/proc/${pid}/task`).map((task) =>
      readFileSync(`/proc/${pid}/task/${task}/stat`, 'utf8'),
    );
    return stats.every((stat) => /\) [TZ] /.test(stat));
  } catch {
    return identityOf(pid) === null;
  }
}
