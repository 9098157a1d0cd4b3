import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import type { StatePaths } from '../../base/state-paths.js';
import { installationFor, releaseOf, requireStateInPlace } from '../../host/installation.js';
import { pinRemedy } from '../../host/pin-refusal.js';
import { releaseDifferences } from '../../host/pins.js';
import type { Service } from '../../host/service.js';
import { isUnitCurrent, serviceOf } from '../../host/unit-file.js';
import { fault, fine, type Verdict, warning } from './finding.js';

const installAgain = 'Run `sal host install` again.';

export function checkPins(paths: StatePaths): Verdict {
  const installation = installationFor(paths);
  if (!installation) {
    return fine('Nothing is pinned.');
  }
  const current = releaseOf(installation, 'current');
  if (!current) {
    return fault(`${installation.prefix} has no current release.`, installAgain);
  }
  const differences = releaseDifferences(current);
  if (differences.length > 0) {
    return fault(`The release is not as it was pinned: ${differences.join('; ')}.`, pinRemedy);
  }
  const staged = releaseOf(installation, 'staged');
  return staged
    ? warning(`The release ${basename(staged)} is staged, and not yet in use.`, 'Switch with `sal host restart`.')
    : fine(`The release ${basename(current)} is as it was pinned.`);
}

export function checkUnit(paths: StatePaths): Verdict {
  const installation = installationFor(paths);
  if (!installation) {
    return fine('No service is installed, so nothing starts the daemon after a reboot.');
  }
  requireStateInPlace(installation);
  const { unit } = installation;
  const current = releaseOf(installation, 'current');
  if (!existsSync(unit) || !current || !existsSync(current)) {
    return fault(`The unit ${unit}, or its release, is missing.`, installAgain);
  }
  if (!isUnitCurrent(installation)) {
    return warning(`${unit} is not the unit of the current release.`, '`sal host restart` replaces it.');
  }
  return checkRunning(unit, serviceOf(installation));
}

function checkRunning(unit: string, service: Service): Verdict {
  const failure = service.unreachable();
  if (failure) {
    return warning(failure.message, failure.hint ?? 'Run `sal doctor` where the service manager answers.');
  }
  const { enabled, active } = service.state();
  if (!enabled) {
    return warning(`${unit} is not enabled.`, installAgain);
  }
  if (!active) {
    return warning('The service is not running.', 'See `sal host logs`, then run `sal host start`.');
  }
  const caveat = service.caveat();
  return caveat ? warning('The service does not start at boot.', caveat) : fine(`${unit} is enabled and running.`);
}
