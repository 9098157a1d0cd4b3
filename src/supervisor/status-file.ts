import { readFileSync } from 'node:fs';
import type { StatePaths } from '../base/state-paths.js';
import { identityOf, isAlive, type KnownProcess } from '../executors/process-table.js';
import { writeDurably } from '../storage/durable.js';

export interface SupervisorStatus {
  version: 1;
  supervisor: KnownProcess;
  daemon_pid: number | null;
  daemon_identity: string | null;
  state: 'starting' | 'running' | 'not_ready' | 'restarting' | 'stopping' | 'stopped' | 'refused' | 'crash_loop';
  reason: string | null;
  hint: string | null;
  restarts: number;
  updated_at: number;
}

let self: KnownProcess | undefined;

/** What the last supervisor of a state directory recorded. It may have died since. */
export function readSupervisorStatus(paths: StatePaths): SupervisorStatus | undefined {
  try {
    const status = JSON.parse(readFileSync(paths.supervisorStatus, 'utf8'));
    return status.supervisor ? status : undefined;
  } catch {
    return undefined;
  }
}

/** The same, only if that supervisor still runs. */
export function liveSupervisorStatus(paths: StatePaths): SupervisorStatus | undefined {
  const status = readSupervisorStatus(paths);
  return status && isAlive(status.supervisor) ? status : undefined;
}

export function writeSupervisorStatus(
  paths: StatePaths,
  state: SupervisorStatus['state'],
  known: Partial<SupervisorStatus>,
): void {
  self ??= { pid: process.pid, identity: identityOf(process.pid) };
  const unknown = { daemon_pid: null, daemon_identity: null, reason: null, hint: null, restarts: 0 };
  const status: SupervisorStatus = {
    version: 1,
    supervisor: self,
    state,
    ...unknown,
    ...known,
    updated_at: Date.now(),
  };
  try {
    writeDurably(paths.supervisorStatus, `${JSON.stringify(status)}\n`);
  } catch {
    // The old status stays, and the daemon reports the failure of storage.
  }
}
