import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { writeDurably } from '../storage/durable.js';
import { type Installation, prefixPaths } from './installation.js';
import { launchdService } from './launchd.js';
import type { Service } from './service.js';
import { systemdService } from './systemd.js';

export function serviceOf(installation: Installation): Service {
  return installation.platform === 'launchd' ? launchdService(installation) : systemdService(installation);
}

/** Each release carries the unit that was made from its own template. */
export function unitIn(release: string): string {
  return join(release, 'unit');
}

export function isUnitCurrent({ prefix, unit }: Installation): boolean {
  return existsSync(unit) && readFileSync(unit).equals(readFileSync(unitIn(prefixPaths(prefix).current)));
}

/** Copies the current release's unit to where the service manager looks. */
export function placeUnit(installation: Installation): void {
  if (!isUnitCurrent(installation)) {
    mkdirSync(dirname(installation.unit), { recursive: true });
    writeDurably(installation.unit, readFileSync(unitIn(prefixPaths(installation.prefix).current)), 0o644);
  }
}
