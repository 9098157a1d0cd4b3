import { basename } from 'node:path';
import { crashPoint } from '../base/crash-points.js';
import { SalError } from '../base/errors.js';
import { statePaths } from '../base/state-paths.js';
import { tryLock } from '../storage/lock.js';
import { awaitDaemon, failureSince, type StopOptions, stopDaemon } from './daemon-control.js';
import { assignRole, type Installation, prefixPaths, releaseOf, requireStateInPlace } from './installation.js';
import { requireIntact } from './pins.js';
import { requireAuthority } from './placement.js';
import { requireAcceptsSettings } from './prove.js';
import { placeUnit, serviceOf } from './unit-file.js';

export interface SwitchOptions extends StopOptions {
  start: boolean;
}

/** Runs a change to an installation while no other can. */
export async function exclusively<T>(installation: Installation, change: () => Promise<T>): Promise<T> {
  requireAuthority(installation);
  const lock = tryLock(prefixPaths(installation.prefix).lock);
  if (!lock) {
    const message = `Another \`sal host\` command is changing ${installation.prefix}.`;
    throw new SalError('conflict', message, 'Try again when it has finished.');
  }
  try {
    return await change();
  } finally {
    lock.release();
  }
}

export function requireReachable(installation: Installation): void {
  const failure = serviceOf(installation).unreachable();
  if (failure) {
    throw failure;
  }
}

/** What can be known before a working service is stopped. */
export function requireStartable(installation: Installation, release: string): void {
  requireReachable(installation);
  requireStateInPlace(installation);
  requireAcceptsSettings(release, installation);
}

/** Returns once the service's daemon answers. */
export async function startService(installation: Installation, { note }: StopOptions): Promise<void> {
  requireReachable(installation);
  requireStateInPlace(installation);
  const service = serviceOf(installation);
  const paths = statePaths(installation.state);
  const since = Date.now();
  if (!service.state().active) {
    // A daemon that `sal run` started before the install hands over.
    await stopDaemon(paths, { note });
    placeUnit(installation);
    service.reload();
    try {
      service.start();
    } catch (error) {
      throw failureSince(paths, since) ?? error;
    }
  }
  await awaitDaemon(paths, since, note);
}

/** The daemon is asked first, because only it knows how long its steps may take. It then exits 0, and stays down. */
export async function stopService(installation: Installation, options: StopOptions): Promise<void> {
  requireAuthority(installation);
  await stopDaemon(statePaths(installation.state), options);
  const service = serviceOf(installation);
  if (!service.unreachable()) {
    await service.stop();
  }
}

/** Stops the service, makes a staged release the current one, and starts it. */
export async function restartService(installation: Installation, options: SwitchOptions): Promise<void> {
  await exclusively(installation, async () => {
    const staged = releaseOf(installation, 'staged');
    if (staged) {
      requireIntact(staged);
    }
    if (options.start) {
      requireStartable(installation, staged ?? prefixPaths(installation.prefix).current);
    }
    await stopService(installation, options);
    if (staged) {
      assignRole(installation, 'previous', releaseOf(installation, 'current'));
      crashPoint('switch-begun');
      assignRole(installation, 'current', staged);
      options.note(`Switched to the release ${basename(staged)}.`);
    }
    assignRole(installation, 'staged', undefined);
    placeUnit(installation);
    if (options.start) {
      await startService(installation, options).catch((error) => {
        throw staged ? withWayBack(SalError.from(error)) : error;
      });
    }
  });
}

function withWayBack({ code, message, hint }: SalError): SalError {
  return new SalError(code, message, `${hint ?? ''} \`sal host rollback\` returns to the previous release.`.trim());
}
