import { existsSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { crashPoint } from '../base/crash-points.js';
import { digestOf } from '../base/digest.js';
import { SalError } from '../base/errors.js';
import { packageRoot } from '../base/installation.js';
import { publish, removeTree, syncAll } from '../storage/durable.js';
import { listDirectory } from '../storage/list-directory.js';
import { listBuild, runtimeFile } from './build-files.js';
import { buildDigest } from './checksums.js';
import { type Installation, prefixPaths, releaseOf } from './installation.js';
import { layOut, makePublicDirectory, writeReadOnly } from './lay-out.js';
import { type Manifest, manifestPath } from './manifest.js';
import { releaseDifferences } from './pins.js';
import { presentManifest } from './present-manifest.js';
import { proveStarts } from './prove.js';
import { unitIn } from './unit-file.js';
import { renderLauncher, renderUnit } from './units.js';

/** The manifest that this process's runtime and build will have once they are copied under a prefix. */
export function planRelease(installation: Installation): Manifest {
  const present = presentManifest(installation.state);
  const { runtime, build } = present;
  const digest = digestOf([runtime.digest, build.digest, installation]).slice(-12);
  const path = join(prefixPaths(installation.prefix).releases, `${build.version}-${digest}`);
  return { ...present, runtime: { ...runtime, path: join(path, runtimeFile) }, build: { ...build, path } };
}

/** Builds a release aside, proves it and names it. One that is there and intact is left alone. */
export async function ensureRelease(installation: Installation, manifest: Manifest): Promise<void> {
  const release = manifest.build.path;
  if (existsSync(release) && releaseDifferences(release).length === 0) {
    return;
  }
  const aside = `${release}.new`;
  const damaged = `${release}.damaged`;
  try {
    removeTree(aside);
    writeRelease(aside, installation, manifest);
    crashPoint('release-copied');
    const hint = "The prefix must allow programs to run, and the service's account must be able to read it.";
    await proveStarts(aside, installation.account, hint);
    const entries = readdirSync(aside, { recursive: true, encoding: 'utf8' });
    syncAll(aside, [aside, ...entries.map((entry) => join(aside, entry))]);
    removeTree(damaged);
    if (existsSync(release)) {
      renameSync(release, damaged);
    }
    publish(aside, release);
  } finally {
    removeTree(aside);
  }
}

function writeRelease(directory: string, installation: Installation, manifest: Manifest): void {
  makePublicDirectory(directory);
  const checksums = layOut(directory, listBuild(packageRoot), process.execPath);
  const runtimeDigest = `sha256:${checksums.get(runtimeFile)}`;
  checksums.delete(runtimeFile);
  if (runtimeDigest !== manifest.runtime.digest || buildDigest(checksums) !== manifest.build.digest) {
    throw new SalError('damaged', 'The runtime or the build changed while it was being copied.', 'Install again.');
  }
  writeReadOnly(manifestPath(directory), `${JSON.stringify(manifest, null, 2)}\n`);
  writeReadOnly(unitIn(directory), renderUnit(installation));
  writeReadOnly(join(directory, 'sal'), renderLauncher(installation, manifest.build.path), 0o555);
}

export function removeUnusedReleases(installation: Installation): void {
  const used = (['current', 'staged', 'previous'] as const).flatMap((role) => releaseOf(installation, role) ?? []);
  removeReleases(installation.prefix, used);
}

/** Removes releases, whole or half built, and nothing else that lies beside them. */
export function removeReleases(prefix: string, kept: string[]): void {
  const { releases } = prefixPaths(prefix);
  const names = listDirectory(releases).filter((name) => /^\d.*-[0-9a-f]{12}(\.new|\.damaged)?$/.test(name));
  for (const release of names.map((name) => join(releases, name)).filter((path) => !kept.includes(path))) {
    removeTree(release);
  }
}
