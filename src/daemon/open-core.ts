import { lstatSync } from 'node:fs';
import { unlink } from 'node:fs/promises';
import { systemClock } from '../base/clock.js';
import { SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { version } from '../base/installation.js';
import type { StatePaths } from '../base/state-paths.js';
import { Wakeups } from '../base/wakeups.js';
import { Controllers } from '../core/controllers.js';
import type { Core } from '../core/core.js';
import { recordEvent } from '../core/events.js';
import { Holds } from '../core/holds.js';
import { reportFailure } from '../core/report.js';
import { LiveSettings } from '../core/settings/settings-file.js';
import { createSignals } from '../core/signals.js';
import type { Launcher } from '../executors/launcher.js';
import { OutputPipes } from '../executors/output-pipes.js';
import { makeDirectory } from '../storage/durable.js';
import { Ledger } from '../storage/ledger.js';
import { tryLock } from '../storage/lock.js';
import { Readiness } from '../storage/readiness.js';
import { leftInScratch } from '../storage/scratch.js';
import { followOccurrence } from '../triggers/schedules/advance.js';
import { prepareLedger } from '../upkeep/backup/prepare-ledger.js';
import { deliver, notReadyItem } from '../upkeep/notify/deliver.js';
import { endEarlierHooks, type Sender } from '../upkeep/notify/hook.js';
import { FileThreads } from '../workspace/file-threads.js';
import { asRefusal, checkStorage, openStorage } from './open-storage.js';
import { lastSignOfLife, leaveSignOfLife } from './sign-of-life.js';

/** Long enough for a killed daemon to let go. The supervisor has waited for one that was winding down. */
const lockWaitMs = 1000;
const lastNotificationMs = 10_000;

/** Takes the state directory for this process, proves its storage, and records the start of a worker. */
export async function openCore(paths: StatePaths, launcher: Launcher): Promise<Core> {
  try {
    makeDirectory(paths.state);
    if (!tryLock(paths.daemonLock, lockWaitMs)) {
      throw new SalError('already_running', `Another daemon is using ${paths.state}.`, 'See `sal daemon status`.');
    }
    await prepareLedger(paths);
    return await beginWorker({ ...createCore(paths), launcher });
  } catch (caught) {
    const error = asRefusal(paths, caught);
    if (error instanceof SalError && error.code === 'not_ready') {
      await notifyOfRefusal(paths, error).catch((failure) => reportFailure('Notifying', failure));
    }
    throw error;
  }
}

/** The caller holds the daemon's lock. */
export function createCore(paths: StatePaths): Core {
  const sender = createSender(paths);
  const readiness = new Readiness();
  const ledger = new Ledger(openStorage(paths, readiness), readiness, paths.daemonLock);
  const core: Core = {
    ...sender,
    ledger,
    readiness,
    controllers: new Controllers(),
    holds: new Holds(),
    files: new FileThreads(paths, () => sender.settings.current.workspace),
    wakeups: new Wakeups(),
    epoch: ledger.get<{ value: string }>(`SELECT value FROM meta WHERE name = 'epoch'`)?.value ?? '',
    tellSchedule: (occurrence) => followOccurrence(core, occurrence),
  };
  return core;
}

function createSender(paths: StatePaths): Sender {
  return {
    paths,
    clock: systemClock,
    settings: new LiveSettings(paths.settings),
    pipes: new OutputPipes(paths.scratch),
    signals: createSignals(),
    workerId: newId('wrk'),
  };
}

async function beginWorker(core: Core): Promise<Core> {
  const { readiness, ledger } = core;
  checkStorage(core.paths, ledger.database, readiness);
  if (readiness.reason === null) {
    readiness.onLost((reason) => stayUp(core, reason));
  } else {
    stayUp(core, readiness.reason);
  }
  await endEarlierHooks(core).catch((error) => reportFailure('Ending the hooks of the last worker', error));
  emptyScratch(core);
  await ledger.write(() => recordWorker(core)).catch((error) => reportFailure('Recording the worker', error));
  void leaveSignOfLife(core);
  return core;
}

/** From here on any duty may be refused in mid-step, and none of that is a reason to stop serving reads. */
function stayUp(core: Core, reason: string): void {
  console.error(`Not ready: ${reason}`);
  core.wakeups.announceAll();
  process.on('uncaughtException', (error) => reportFailure('Work after the loss of readiness', error));
}

/** Nobody may be watching a start after a reboot, and there is no inbox to tell. */
async function notifyOfRefusal(paths: StatePaths, error: SalError): Promise<void> {
  const sender = createSender(paths);
  await deliver(sender, notReadyItem(sender, error), AbortSignal.timeout(lastNotificationMs));
}

/** A half-built root may be large, so directories are left to a thread. */
function emptyScratch(core: Core): void {
  for (const path of leftInScratch(core.paths)) {
    const isDirectory = lstatSync(path, { throwIfNoEntry: false })?.isDirectory();
    const removal = isDirectory ? core.files.run('remove', { path }) : unlink(path);
    removal.catch((error) => reportFailure(`Removing ${path}`, error));
  }
}

function recordWorker(core: Core): void {
  const sql = 'INSERT INTO workers (id, pid, version, started_at, down_since) VALUES (?, ?, ?, ?, ?)';
  core.ledger.run(sql, core.workerId, process.pid, version, core.clock.now(), lastSignOfLife(core));
  recordEvent(core, 'worker.started', {}, { worker_id: core.workerId, version });
}
