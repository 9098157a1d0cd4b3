import { SalError } from '../base/errors.js';
import type { StatePaths } from '../base/state-paths.js';
import { liveSupervisorStatus } from '../supervisor/status-file.js';
import { awaitDaemon, startInBackground, statusWhenDown } from './daemon-control.js';
import { installationFor } from './installation.js';

export interface StartOptions {
  /** Whether a stopped service may be started. An operator may have stopped it to repair or restore. */
  mayStartService: boolean;
  note(text: string): void;
}

/** Brings up a daemon. An installed state directory gets its service's supervisor, and never another. */
export async function startDaemon(paths: StatePaths, { mayStartService, note }: StartOptions): Promise<void> {
  const installation = installationFor(paths);
  if (!installation) {
    return startInBackground(paths, process.env, note);
  }
  const { serviceOf } = await import('./unit-file.js');
  if (liveSupervisorStatus(paths) || serviceOf(installation).state().active) {
    return awaitDaemon(paths, Date.now(), note);
  }
  if (!mayStartService) {
    const message = `The service for ${paths.state} is ${statusWhenDown(paths).reason?.replace(/\.?$/, '.')}`;
    throw new SalError('unreachable', message, 'Start it with `sal host start`.');
  }
  const { exclusively, startService } = await import('./lifecycle.js');
  await exclusively(installation, () => startService(installation, { note }));
}
