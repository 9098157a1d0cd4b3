import { existsSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { readText } from '../base/documents.js';
import { messageOf, SalError } from '../base/errors.js';
import { realPath, type StatePaths } from '../base/state-paths.js';
import { publish } from '../storage/durable.js';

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

export function readJson(path: string): unknown {
  const text = readText(path);
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new SalError('damaged', `${path} is not valid JSON: ${messageOf(error)}.`);
  }
}

export function installationAt(prefix: string): Installation | undefined {
  const { record } = prefixPaths(prefix);
  return existsSync(record) ? (readJson(record) as Installation) : undefined;
}

/** A copy of an installed state directory has its link too, but is not the one that is served. */
export function installationFor({ state }: StatePaths): Installation | undefined {
  const prefix = targetOf(markerOf(state));
  const installation = prefix === undefined ? undefined : installationAt(prefix);
  return installation && realPath(installation.state) === state ? installation : undefined;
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
    rmSync(link, { force: true });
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

/** Points a link somewhere in one durable step. */
export function setLink(link: string, target: string): void {
  if (targetOf(link) !== target) {
    const aside = `${link}.new`;
    rmSync(aside, { force: true });
    symlinkSync(target, aside);
    publish(aside, link);
  }
}
