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

export function signal(pids, name) {
  for (const pid of pids.filter((pid) => identityOf(pid) !== null)) {
    process.kill(pid, name);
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
