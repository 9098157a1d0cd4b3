import { EventEmitter } from 'node:events';
import { readdirSync } from 'node:fs';
import { unlink } from 'node:fs/promises';
import { join } from 'node:path';
import { prepareLedger } from '../backup/prepare-ledger.js';
import { systemClock } from '../base/clock.js';
import { SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { version } from '../base/installation.js';
import type { StatePaths } from '../base/state-paths.js';
import { Wakeups } from '../base/wakeups.js';
import { Controllers } from '../core/controllers.js';
import type { Core, Signals } from '../core/core.js';
import { recordEvent } from '../core/events.js';
import { Holds } from '../core/holds.js';
import { reportFailure } from '../core/report.js';
import { OutputPipes } from '../executors/output-pipes.js';
import { LiveSettings } from '../settings/settings-file.js';
import { makeDirectory } from '../storage/durable.js';
import { Ledger } from '../storage/ledger.js';
import { tryLock } from '../storage/lock.js';
import { openLedger } from '../storage/open-ledger.js';
import { Readiness } from '../storage/readiness.js';
import { FileThreads } from '../workspace/file-threads.js';

/** Long enough for a daemon whose supervisor was killed to end its work and go. */
const lockWaitMs = 10_000;

/** Takes the state directory for this process, and records the start of a worker. */
export async function openCore(paths: StatePaths): Promise<Core> {
  makeDirectory(paths.state);
  if (!tryLock(paths.daemonLock, lockWaitMs)) {
    throw new SalError('already_running', `Another daemon is using ${paths.state}.`, 'See `sal daemon status`.');
  }
  await prepareLedger(paths);
  const settings = new LiveSettings(paths.settings);
  const readiness = new Readiness();
  const ledger = new Ledger(openLedger(paths.ledger), readiness);
  for (const directory of [paths.artifacts, paths.roots, paths.logs, paths.cache, paths.scratch]) {
    makeDirectory(directory);
  }
  const core: Core = {
    paths,
    clock: systemClock,
    ledger,
    readiness,
    settings,
    controllers: new Controllers(),
    holds: new Holds(),
    files: new FileThreads(paths),
    pipes: new OutputPipes(paths.scratch),
    signals: new EventEmitter<Signals>().setMaxListeners(0),
    wakeups: new Wakeups(),
    workerId: newId('wrk'),
    epoch: ledger.get<{ value: string }>(`SELECT value FROM meta WHERE name = 'epoch'`)?.value ?? '',
  };
  readiness.onLost((reason) => {
    console.error(`Not ready: ${reason}`);
    core.wakeups.announceAll();
  });
  emptyScratch(core);
  await ledger.write(() => recordWorker(core)).catch((error) => reportFailure('Recording the worker', error));
  return core;
}

/** A half-built root may be large, so directories are left to a thread. */
function emptyScratch(core: Core): void {
  for (const entry of readdirSync(core.paths.scratch, { withFileTypes: true })) {
    const path = join(core.paths.scratch, entry.name);
    const removal = entry.isDirectory() ? core.files.run('remove', { path }) : unlink(path);
    removal.catch((error) => reportFailure(`Removing ${path}`, error));
  }
}

function recordWorker(core: Core): void {
  const sql = 'INSERT INTO workers (id, pid, version, started_at) VALUES (?, ?, ?, ?)';
  core.ledger.run(sql, core.workerId, process.pid, version, core.clock.now());
  recordEvent(core, 'worker.started', {}, { worker_id: core.workerId, version });
}
