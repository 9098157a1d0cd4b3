import { join } from 'node:path';
import { packageRoot } from '../../base/installation.js';
import { ThreadPool } from '../../base/threads/pool.js';
import type { ActionWork } from './action-work.js';

/** Reads nodes, checks reports and talks to the processes of plugins, so that an idle daemon holds none of that code. */
export type ActionThread = ThreadPool<ActionWork>;

export function actionThread(state: string): ActionThread {
  return new ThreadPool({
    entry: join(packageRoot, 'dist/audit/queue/action-work.js'),
    data: state,
    // One thread, because it owns the one process of each plugin.
    mostThreads: 1,
    callsAtOnce: 1024,
    // Longer than a plugin's process stays idle, so that the thread is there to collect its exit.
    idleMs: 30_000,
    // Ending the thread fails the other calls that it has begun, so it is only for work that is stuck.
    graceMs: 2000,
  });
}
