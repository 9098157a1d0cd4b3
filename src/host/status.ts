import { basename } from 'node:path';
import { statePaths } from '../base/state-paths.js';
import type { DaemonStatus } from '../protocol/records.js';
import { readSupervisorStatus, type SupervisorStatus } from '../supervisor/status-file.js';
import { daemonStatus } from './daemon-control.js';
import { type Installation, type Role, releaseOf } from './installation.js';
import { serviceOf } from './unit-file.js';

export interface HostStatus {
  installation: Installation;
  releases: Record<Role, string | null>;
  service: { enabled: boolean; active: boolean };
  supervisor: SupervisorStatus | null;
  daemon: DaemonStatus;
}

export async function hostStatus(installation: Installation): Promise<HostStatus> {
  const paths = statePaths(installation.state);
  const nameOf = (role: Role) => basename(releaseOf(installation, role) ?? '') || null;
  return {
    installation,
    releases: { current: nameOf('current'), staged: nameOf('staged'), previous: nameOf('previous') },
    service: serviceOf(installation).state(),
    supervisor: readSupervisorStatus(paths) ?? null,
    daemon: await daemonStatus(paths),
  };
}
