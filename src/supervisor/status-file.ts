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
  /** Tells a status from one that was copied or moved here with its directory. Older builds leave it out. */
  directory?: string;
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

/** The same, only if that supervisor still runs, and is not that of a directory which this one was copied from. */
export function liveSupervisorStatus(paths: StatePaths): SupervisorStatus | undefined {
  const status = readSupervisorStatus(paths);
  return status && (status.directory ?? paths.state) === paths.state && isAlive(status.supervisor) ? status : undefined;
}

/** Whether a live supervisor has heard its daemon open the socket, and that daemon is still alive. */
export function isDaemonServing(paths: StatePaths): boolean {
  const status = liveSupervisorStatus(paths);
  if (!status?.daemon_pid || !['running', 'not_ready'].includes(status.state)) {
    return false;
  }
  return isAlive({ pid: status.daemon_pid, identity: status.daemon_identity });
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
    directory: paths.state,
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
