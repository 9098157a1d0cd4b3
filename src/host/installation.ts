import { existsSync, readlinkSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { SalError } from '../base/errors.js';
import { packageRoot } from '../base/installation.js';
import { realPath, type StatePaths } from '../base/state-paths.js';
import { publish } from '../storage/durable.js';
import { removeFile } from '../storage/removal.js';
import { firstFault, type Rule, readJson, rules } from './stored-record.js';

export type Platform = 'systemd' | 'launchd';

/** What stays the same from one release to the next. */
export interface Installation {
  version: 1;
  prefix: string;
  state: string;
  platform: Platform;
  name: string;
  unit: string;
  /** The account of a system service. A user's own service has none. */
  account: { name: string; uid: number; gid: number } | null;
}

export type Role = 'current' | 'staged' | 'previous';

export const serviceName = /^[A-Za-z0-9][\w-]{0,63}$/;

export function prefixPaths(prefix: string) {
  return {
    record: join(prefix, 'installation.json'),
    lock: join(prefix, 'installation.lock'),
    releases: join(prefix, 'releases'),
    launcher: join(prefix, 'bin', 'sal'),
    manifest: join(prefix, 'manifest.json'),
    current: join(prefix, 'current'),
    staged: join(prefix, 'staged'),
    previous: join(prefix, 'previous'),
  };
}

/** The link in a state directory that names the prefix which serves it. */
export function markerOf(state: string): string {
  return join(state, 'installation');
}

export function unitName(platform: Platform, name: string): string {
  return platform === 'launchd' ? `${launchdLabel(name)}.plist` : `${name}.service`;
}

export function launchdLabel(name: string): string {
  return `local.${name}`;
}

export function installationAt(prefix: string): Installation | undefined {
  const { record } = prefixPaths(prefix);
  if (!existsSync(record)) {
    return undefined;
  }
  const hint = 'Undo the change or the move. Or stop the service, delete the installation by hand, and install again.';
  const installation = readJson(record, hint) as Installation;
  const fault =
    firstFault(installation, { version: rules.version }) ?? firstFault(installation, fieldsOf(installation, prefix));
  if (fault) {
    throw new SalError('damaged', `${record} does not describe this installation: ${fault}.`, hint);
  }
  return installation;
}

/** Uninstalling removes what the record names, so one that was edited or copied must not lead elsewhere. */
function fieldsOf({ platform, name, account }: Installation, prefix: string): Record<string, Rule> {
  const [, isPath] = rules.path;
  const accountFields = { 'account.name': rules.text, 'account.uid': rules.count, 'account.gid': rules.count };
  return {
    prefix: [prefix, (value) => isPath(value) && realPath(String(value)) === realPath(prefix)],
    state: rules.path,
    platform: ['systemd or launchd', (value) => value === 'systemd' || value === 'launchd'],
    name: ['the name of a service', (value) => typeof value === 'string' && serviceName.test(value)],
    unit: [
      "the path of that service's unit",
      (value) => isPath(value) && basename(String(value)) === unitName(platform, name),
    ],
    ...(account === null ? {} : accountFields),
  };
}

/** A copy of an installed state directory has its link too, but is not the one that is served. */
export function installationFor({ state }: StatePaths): Installation | undefined {
  const prefix = targetOf(markerOf(state)) ?? ownPrefix();
  const installation = prefix === undefined ? undefined : installationAt(prefix);
  return installation && realPath(installation.state) === state ? installation : undefined;
}

/** A release knows its installation even when the state directory, and the link in it, are gone. */
function ownPrefix(): string | undefined {
  const prefix = dirname(dirname(packageRoot));
  return dirname(packageRoot) === prefixPaths(prefix).releases ? prefix : undefined;
}

/** On the mount point of an absent disk, a daemon would begin an empty ledger and call itself ready. */
export function requireStateInPlace({ state, prefix }: Installation): void {
  if (targetOf(markerOf(state)) !== prefix) {
    throw new SalError(
      'not_ready',
      `The service's state directory ${state} is missing, or is not the one that it was installed with.`,
      'Mount its disk. If you removed or replaced it, restore any backup, and run `sal host install` again.',
    );
  }
}

/** The directory of the release that has this role. */
export function releaseOf({ prefix }: Installation, role: Role): string | undefined {
  const paths = prefixPaths(prefix);
  const target = targetOf(paths[role]);
  // A switch that was cut short leaves two links to one release.
  const isLeftOver = role !== 'current' && target === targetOf(paths.current);
  return target === undefined || isLeftOver ? undefined : join(prefix, target);
}

export function assignRole({ prefix }: Installation, role: Role, release: string | undefined): void {
  const link = prefixPaths(prefix)[role];
  if (release === undefined) {
    removeLink(link);
  } else {
    setLink(link, join('releases', basename(release)));
  }
}

export function targetOf(link: string): string | undefined {
  try {
    return readlinkSync(link);
  } catch {
    return undefined;
  }
}

/** A prefix may be shared, as /usr/local is, so anything but a link at one of these names is somebody else's. */
export function removeLink(link: string): void {
  if (targetOf(link) !== undefined) {
    removeFile(link);
  }
}

/** Points a link somewhere in one durable step. */
export function setLink(link: string, target: string): void {
  if (targetOf(link) !== target) {
    const aside = `${link}.new`;
    removeLink(aside);
    symlinkSync(target, aside);
    publish(aside, link);
  }
}
