import type { ErrorRecord } from '../base/errors.js';
import type { LaunchOrder, LaunchReport } from '../executors/launcher.js';

/**
 * What the daemon tells its supervisor over their private channel. After an upgrade in place, a running supervisor
 * starts the new build's daemon, so these are only ever added to, and a daemon can't count on a new one being heard.
 */
export type DaemonMessage =
  | { type: 'worker'; workerId: string }
  | { type: 'listening' }
  | { type: 'unready'; reason: string }
  | { type: 'refused'; error: ErrorRecord }
  | { type: 'group'; leader: { pid: number; identity: string | null }; isRunning: boolean }
  | { type: 'stopping' }
  | { type: 'pong' }
  | LaunchOrder;

export type SupervisorMessage = { type: 'ping' } | { type: 'stop'; now: boolean } | LaunchReport;
