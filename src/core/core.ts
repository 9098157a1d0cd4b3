import type { EventEmitter } from 'node:events';
import type { Clock } from '../base/clock.js';
import type { StatePaths } from '../base/state-paths.js';
import type { Wakeups } from '../base/wakeups.js';
import type { Launcher } from '../executors/launcher.js';
import type { OutputPipes } from '../executors/output-pipes.js';
import type { KnownProcess } from '../executors/process-table.js';
import type { Occurrence, Progress } from '../protocol/records.js';
import type { Ledger } from '../storage/ledger.js';
import type { Readiness } from '../storage/readiness.js';
import type { FileThreads } from '../workspace/file-threads.js';
import type { Controllers } from './controllers.js';
import type { Holds } from './holds.js';
import type { LiveSettings } from './settings/settings-file.js';

/** How one part of the daemon learns of another's changes without importing it. None is sent inside a transaction. */
export interface Signals {
  /** A change of its state has committed. */
  occurrence: [occurrence: Occurrence];
  /** A notification was queued. */
  notification: [];
  /** An approval was asked for, or ended. */
  approval: [];
  /** When a definition is next due has changed. */
  definition: [];
  settings: [];
  /** How far the provisioning of a root has got. */
  progress: [occurrenceId: string, progress: Progress];
  /** A process group began, or all of it ended. */
  group: [leader: KnownProcess, isRunning: boolean];
}

/** What every part of the daemon shares. */
export interface Core {
  paths: StatePaths;
  clock: Clock;
  ledger: Ledger;
  readiness: Readiness;
  settings: LiveSettings;
  controllers: Controllers;
  holds: Holds;
  files: FileThreads;
  pipes: OutputPipes;
  /** Only a supervised daemon has one. */
  launcher?: Launcher;
  signals: EventEmitter<Signals>;
  /** Inside the write in which a schedule's run stops: keeps that schedule in step. */
  tellSchedule(occurrence: Occurrence): void;
  /** The topics are `events`, and the id of each occurrence for its events and output. */
  wakeups: Wakeups;
  workerId: string;
  epoch: string;
}
