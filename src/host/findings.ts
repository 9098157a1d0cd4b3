import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import type { StatePaths } from '../base/state-paths.js';
import { type Installation, installationFor, releaseOf } from './installation.js';
import { pinRemedy } from './pin-refusal.js';
import { releaseDifferences } from './pins.js';
import { isUnitCurrent, serviceOf } from './unit-file.js';

export interface HostFinding {
  check: 'pins' | 'unit';
  severity: 'ok' | 'warning' | 'error';
  message: string;
  remedy: string | null;
}

type Verdict = Omit<HostFinding, 'check'>;

const installAgain = 'Run `sal host install` again.';

/** What `sal doctor` says of the pins and the unit. It hashes a whole release, so it is not for the daemon's thread. */
export function hostFindings(paths: StatePaths): HostFinding[] {
  const installation = installationFor(paths);
  if (!installation) {
    return [
      { check: 'pins', ...fine('Nothing is pinned.') },
      { check: 'unit', ...fine('No service is installed, so nothing starts the daemon after a reboot.') },
    ];
  }
  return [
    { check: 'pins', ...judgePins(installation) },
    { check: 'unit', ...judgeUnit(installation) },
  ];
}

function judgePins(installation: Installation): Verdict {
  const current = releaseOf(installation, 'current');
  if (!current) {
    return { severity: 'error', message: `${installation.prefix} has no current release.`, remedy: installAgain };
  }
  const differences = releaseDifferences(current);
  if (differences.length > 0) {
    const message = `The release is not as it was pinned: ${differences.join('; ')}.`;
    return { severity: 'error', message, remedy: pinRemedy };
  }
  const staged = releaseOf(installation, 'staged');
  return staged
    ? warning(`The release ${basename(staged)} is staged, and not yet in use.`, 'Switch with `sal host restart`.')
    : fine(`The release ${basename(current)} is as it was pinned.`);
}

function judgeUnit(installation: Installation): Verdict {
  const { unit } = installation;
  const current = releaseOf(installation, 'current');
  if (!existsSync(unit) || !current || !existsSync(current)) {
    return { severity: 'error', message: `The unit ${unit}, or its release, is missing.`, remedy: installAgain };
  }
  if (!isUnitCurrent(installation)) {
    return warning(`${unit} is not the unit of the current release.`, '`sal host restart` replaces it.');
  }
  const service = serviceOf(installation);
  const failure = service.unreachable();
  if (failure) {
    return warning(failure.message, failure.hint);
  }
  const { enabled, active } = service.state();
  if (!enabled) {
    return warning(`${unit} is not enabled.`, installAgain);
  }
  if (!active) {
    return warning('The service is not running.', 'See `sal host logs`, then run `sal host start`.');
  }
  const caveat = service.caveat();
  return caveat ? warning('The service stops when you log out.', caveat) : fine(`${unit} is enabled and running.`);
}

function fine(message: string): Verdict {
  return { severity: 'ok', message, remedy: null };
}

function warning(message: string, remedy: string | null): Verdict {
  return { severity: 'warning', message, remedy };
}
