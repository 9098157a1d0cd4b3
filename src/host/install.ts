import { chownSync, existsSync, rmdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { crashPoint } from '../base/crash-points.js';
import { SalError } from '../base/errors.js';
import { makeDirectory, writeDurably } from '../storage/durable.js';
import { removeFile } from '../storage/removal.js';
import type { StopOptions } from './daemon-control.js';
import { requireInstallable } from './install-checks.js';
import {
  assignRole,
  type Installation,
  markerOf,
  prefixPaths,
  releaseOf,
  removeLink,
  setLink,
  targetOf,
} from './installation.js';
import { makePublicDirectory } from './lay-out.js';
import { exclusively, requireReachable, startService, stopService } from './lifecycle.js';
import { type Manifest, manifestPath, readManifest } from './manifest.js';
import { choosePlacement, type PlacementOptions, requireAuthority } from './placement.js';
import { ensureRelease, planRelease, removeReleases, removeUnusedReleases } from './release.js';
import { placeUnit, serviceOf } from './unit-file.js';

export interface InstallOptions extends PlacementOptions, StopOptions {
  start: boolean;
  dryRun?: boolean;
}

export interface Installed {
  installation: Installation;
  manifest: Manifest;
  /** Whether the release waits for `sal host restart`. */
  staged: boolean;
  warnings: string[];
}

/** Each step is atomic and can be repeated, so running it again finishes an install that was cut short. */
export async function install(options: InstallOptions): Promise<Installed> {
  const { wanted: installation, existing } = choosePlacement(options);
  requireInstallable(installation, existing);
  const manifest = planRelease(installation);
  const current = releaseOf(installation, 'current');
  const staged = current !== undefined && current !== manifest.build.path;
  const warnings = staged ? warnOfOlderSchema(manifest, current) : [];
  if (options.dryRun) {
    return { installation, manifest, staged, warnings };
  }
  requireAuthority(installation);
  const shouldStart = options.start && !staged;
  if (shouldStart) {
    requireReachable(installation);
  }
  makePublicDirectory(installation.prefix);
  await exclusively(installation, async () => {
    await addRelease(installation, manifest);
    warnings.push(...connect(installation));
    removeUnusedReleases(installation);
    if (shouldStart) {
      await startService(installation, options);
    }
  });
  return { installation, manifest, staged, warnings };
}

async function addRelease(installation: Installation, manifest: Manifest): Promise<void> {
  const release = manifest.build.path;
  const current = releaseOf(installation, 'current');
  try {
    writeDurably(prefixPaths(installation.prefix).record, `${JSON.stringify(installation, null, 2)}\n`, 0o644);
    await ensureRelease(installation, manifest);
    makeStateDirectory(installation);
  } catch (error) {
    if (!current) {
      clearPrefix(installation.prefix);
    }
    throw error;
  }
  crashPoint('release-published');
  assignRole(installation, 'staged', current && current !== release ? release : undefined);
  assignRole(installation, 'current', current ?? release);
  crashPoint('release-linked');
}

function makeStateDirectory({ state, account }: Installation): void {
  if (account && !existsSync(state)) {
    makePublicDirectory(dirname(state));
    makeDirectory(state);
    chownSync(state, account.uid, account.gid);
  }
  makeDirectory(state);
}

/** Points the launcher, the state directory and the service manager at the current release. Returns warnings. */
function connect(installation: Installation): string[] {
  const { launcher, manifest } = prefixPaths(installation.prefix);
  makePublicDirectory(dirname(launcher));
  setLink(launcher, '../current/sal');
  setLink(manifest, 'current/manifest.json');
  setLink(markerOf(installation.state), installation.prefix);
  placeUnit(installation);
  crashPoint('unit-placed');
  const service = serviceOf(installation);
  const failure = service.unreachable();
  try {
    service.enable();
  } catch (error) {
    if (!failure) {
      throw error;
    }
    return [`The unit was written, and not enabled. ${failure.message}`];
  }
  if (!failure) {
    service.reload();
  }
  return [service.caveat() ?? []].flat();
}

function warnOfOlderSchema({ schema }: Manifest, current: string): string[] {
  try {
    const present = readManifest(manifestPath(current)).schema;
    const advice = 'It will refuse a newer ledger: use `sal host rollback`, or restore a backup first.';
    return schema < present ? [`This release has schema ${schema}, and the current one ${present}. ${advice}`] : [];
  } catch (error) {
    return [SalError.from(error).message];
  }
}

/** Removes the unit and all that was installed under the prefix. The state directory stays. */
export async function uninstall(installation: Installation, options: StopOptions): Promise<void> {
  await exclusively(installation, async () => {
    const { prefix, state, unit } = installation;
    // Until there is a current release, the unit and the daemon of that name may be somebody else's.
    if (releaseOf(installation, 'current')) {
      const service = serviceOf(installation);
      await stopService(installation, options);
      service.disable();
      removeFile(unit);
      if (!service.unreachable()) {
        service.reload();
      }
    }
    if (targetOf(markerOf(state)) === prefix) {
      removeFile(markerOf(state));
    }
    clearPrefix(prefix);
  });
}

/** The record goes last, so that a removal that was cut short can be repeated. */
function clearPrefix(prefix: string): void {
  const { record, lock, releases, ...links } = prefixPaths(prefix);
  for (const link of Object.values(links)) {
    removeLink(link);
  }
  removeReleases(prefix, []);
  removeFile(record);
  removeFile(lock);
  for (const directory of [releases, dirname(links.launcher), prefix]) {
    try {
      rmdirSync(directory);
    } catch {
      // It holds files that are not ours.
    }
  }
}
