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
  /** Null where the service manager can't be asked, as under su or cron. */
  service: { enabled: boolean; active: boolean } | null;
  supervisor: SupervisorStatus | null;
  daemon: DaemonStatus;
}

export async function hostStatus(installation: Installation): Promise<HostStatus> {
  const paths = statePaths(installation.state);
  const service = serviceOf(installation);
  const nameOf = (role: Role) => basename(releaseOf(installation, role) ?? '') || null;
  return {
    installation,
    releases: { current: nameOf('current'), staged: nameOf('staged'), previous: nameOf('previous') },
    service: service.unreachable() ? null : service.state(),
    supervisor: readSupervisorStatus(paths) ?? null,
    daemon: await daemonStatus(paths),
  };
}
