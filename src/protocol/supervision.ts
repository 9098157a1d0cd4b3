import type { ErrorRecord } from '../base/errors.js';

/** What the daemon tells its supervisor over their private channel. */
export type DaemonMessage =
  | { type: 'worker'; workerId: string }
  | { type: 'listening' }
  | { type: 'unready'; reason: string }
  | { type: 'refused'; error: ErrorRecord }
  | { type: 'group'; leader: { pid: number; identity: string | null }; isRunning: boolean }
  | { type: 'stopping' }
  | { type: 'pong' };

export type SupervisorMessage = { type: 'ping' } | { type: 'stop'; now: boolean };
