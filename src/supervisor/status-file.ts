import { readFileSync } from 'node:fs';
import type { StatePaths } from '../base/state-paths.js';
import type { KnownProcess } from '../executors/process-table.js';

export interface SupervisorStatus {
  version: 1;
  supervisor: KnownProcess;
  daemon_pid: number | null;
  state: 'starting' | 'running' | 'restarting' | 'stopping' | 'stopped' | 'refused' | 'crash_loop';
  reason: string | null;
  restarts: number;
  updated_at: number;
}

/** What the last supervisor of a state directory recorded. It may have died since. */
export function readSupervisorStatus(paths: StatePaths): SupervisorStatus | undefined {
  try {
    return JSON.parse(readFileSync(paths.supervisorStatus, 'utf8'));
  } catch {
    return undefined;
  }
}
