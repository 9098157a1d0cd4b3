import { statSync } from 'node:fs';
import { join } from 'node:path';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { messageOf, SalError } from '../base/errors.js';
import { packageRoot } from '../base/installation.js';
import { realPath, type StatePaths, typedPath } from '../base/state-paths.js';
import type { SalClient } from '../client/client.js';
import { readSettings } from '../core/settings/settings-file.js';
import { tryLock } from '../storage/lock.js';
import { choose, type Host } from './choose.js';
import { connectToTemporal, temporalError } from './connection.js';
import type { ConnectionFlags } from './connection-variables.js';
import type { SalActivities } from './contract.js';
import { hostId, refuseCopy } from './host-id.js';
import { cancelOnHost, runOnHost } from './on-host.js';
import { Slots, slotSupplier } from './slots.js';

export interface WorkerFlags extends ConnectionFlags {
  taskQueue: string;
  cwd?: string;
}

export interface Joined {
  host: string;
  address: string;
  namespace: string;
  task_queue: string;
  host_queue: string;
  cwd: string;
}

interface Surroundings {
  paths: StatePaths;
  client: SalClient;
  ensureDaemon(): Promise<unknown>;
  onJoined(joined: Joined): void;
  note(text: string): void;
}

/** For a worker that is still stopping. */
const lockWaitMs = 1000;

/** Serves until a signal stops it. The host's runs go on without it. */
export async function serveTemporal(flags: WorkerFlags, surroundings: Surroundings) {
  const { paths, client, ensureDaemon, onJoined, note } = surroundings;
  const top = realPath(typedPath(flags.cwd ?? '.'));
  if (!statSync(top, { throwIfNoEntry: false })?.isDirectory()) {
    throw new SalError('invalid_input', `${top} is not a directory.`, 'Give --cwd the directory to run plans under.');
  }
  if (flags.taskQueue.trim() === '') {
    throw new SalError('invalid_input', '--task-queue is empty.', 'Name a queue, or leave the option out.');
  }
  // Before a daemon starts, which in a copy would run the original's schedules.
  refuseCopy(paths.state);
  logTo(note);
  const { connection, address, namespace } = await connectToTemporal(flags);
  // A daemon that starts from here would otherwise have the credentials for any plan to ask for.
  for (const name of Object.keys(process.env).filter((name) => name.startsWith('TEMPORAL_'))) {
    delete process.env[name];
  }
  await ensureDaemon();
  if (!tryLock(join(paths.state, 'temporal.lock'), lockWaitMs)) {
    throw new SalError('already_running', `A worker already serves ${paths.state}.`, 'Stop that one first.');
  }
  const id = hostId(paths.state);
  const slots = new Slots(client, () => readSettings(paths.settings).concurrency);
  const host = { id, state: paths.state, taskQueue: `sal@${id}`, top, client, slots };
  const workers = await createWorkers(host, flags.taskQueue, connection, namespace).catch((error) => {
    throw temporalError(`Can't join the namespace ${namespace} at ${address}`, error);
  });
  const running = Promise.all(workers.map((worker) => worker.run()));
  onJoined({ host: id, address, namespace, task_queue: flags.taskQueue, host_queue: host.taskQueue, cwd: top });
  await running;
  await connection.close();
}

/** Unless its log is forwarded, Temporal's native part writes to standard output, where `--json` prints. */
function logTo(note: (text: string) => void): void {
  const logger = new DefaultLogger('WARN', ({ message, meta }: { message: string; meta?: { error?: unknown } }) => {
    // The host's own queue is meant to have none.
    if (!message.startsWith('No workflows registered')) {
      note(`[temporal] ${message}${meta?.error ? `: ${messageOf(meta.error)}` : ''}`);
    }
  });
  Runtime.install({ logger, telemetryOptions: { logging: { filter: { core: 'WARN', other: 'ERROR' }, forward: {} } } });
}

type Connection = Awaited<ReturnType<typeof connectToTemporal>>['connection'];

/** One for the queue that the hosts share, and one for this host's own. */
async function createWorkers(host: Host, taskQueue: string, connection: Connection, namespace: string) {
  const { salChooseHost, ...onHost }: SalActivities = {
    salChooseHost: (input, call) => choose(host, input, call),
    salRunOnHost: (request) => runOnHost(host, request),
    salCancelOnHost: (request) => cancelOnHost(host, request),
  };
  const common = { connection, namespace, identity: host.id };
  const fixed = (numSlots: number) => ({ type: 'fixed-size' as const, numSlots });
  const shared = await Worker.create({
    ...common,
    taskQueue,
    workflowsPath: join(packageRoot, 'dist/temporal/workflows.js'),
    activities: { salChooseHost },
    tuner: {
      activityTaskSlotSupplier: slotSupplier(host.slots),
      workflowTaskSlotSupplier: fixed(16),
      localActivityTaskSlotSupplier: fixed(1),
      nexusTaskSlotSupplier: fixed(1),
    },
    maxConcurrentActivityTaskPolls: 1,
    maxConcurrentWorkflowTaskPolls: 4,
    maxCachedWorkflows: 500,
    // A history is short, so another host replays it sooner than a dead one could return.
    stickyQueueScheduleToStartTimeout: 2000,
  });
  const own = await Worker.create({
    ...common,
    taskQueue: host.taskQueue,
    activities: onHost,
    // The daemon bounds the runs. A cancellation must never wait here behind them.
    maxConcurrentActivityTaskExecutions: 1000,
    maxConcurrentActivityTaskPolls: 2,
    maxHeartbeatThrottleInterval: 5000,
  });
  return [shared, own];
}
