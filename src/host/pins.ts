import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../base/errors.js';
import { packageRoot } from '../base/installation.js';
import { realPath } from '../base/state-paths.js';
import { latestSchema } from '../storage/migrations.js';
import { addonFile, type BuildFiles, checksumsFile, listBuild, runtimeFile } from './build-files.js';
import { buildDigest, type Checksums, checksumsOf, parseChecksums, runtimeDigest } from './checksums.js';
import { type Manifest, manifestPath, readManifest } from './manifest.js';
import { requireNoDifferences } from './pin-refusal.js';
import { timezoneDatabase } from './present-manifest.js';
import { requirePinnable } from './targets.js';

const filesNamed = 5;

/** How the files of a release differ from its own manifest. Empty if it is intact. */
export function releaseDifferences(release: string): string[] {
  return unlessUnreadable('the manifest', () => fileDifferences(readManifest(manifestPath(release))));
}

/** How the pinned files, and the runtime and build of this process, differ from a manifest. */
export function processDifferences(manifest: Manifest): string[] {
  const { runtime, build } = manifest;
  return [
    ...fileDifferences(manifest),
    ...(realPath(runtime.path) === process.execPath ? [] : runtimeDifferences(process.execPath, runtime.digest)),
    ...(realPath(build.path) === packageRoot ? [] : buildDifferences(packageRoot, build.digest)),
    ...compare('the runtime version', process.version, runtime.version),
    ...compare('the timezone database', timezoneDatabase, runtime.timezone_database),
    ...compare('the schema version', latestSchema(), manifest.schema),
  ];
}

export function requireIntact(release: string): void {
  requireNoDifferences(`The release ${release} is not as it was pinned`, releaseDifferences(release));
}

/** The files of this build, once it is known that a copy of them and of `runtime` would stand alone on `target`. */
export function pinnableBuild(target: string, runtime: string, sqliteAddon?: string): BuildFiles {
  // A damaged release must not pass its damage on under a new digest.
  if (existsSync(manifestPath(packageRoot))) {
    requireIntact(packageRoot);
  }
  const build = listBuild(packageRoot);
  const addon = sqliteAddon ?? build.get(addonFile) ?? join(packageRoot, addonFile);
  requirePinnable('runtime', runtime, target);
  requirePinnable('SQLite addon', addon, target);
  return build.set(addonFile, addon);
}

function fileDifferences({ runtime, build }: Manifest): string[] {
  return [...runtimeDifferences(runtime.path, runtime.digest), ...buildDifferences(build.path, build.digest)];
}

function runtimeDifferences(path: string, pinned: string): string[] {
  return unlessUnreadable('the runtime', () => compare(`the runtime digest of ${path}`, runtimeDigest(path), pinned));
}

function buildDifferences(root: string, pinned: string): string[] {
  return unlessUnreadable('the build', () => {
    const checksums = checksumsOf(listBuild(root));
    const differences = compare(`the build digest of ${root}`, buildDigest(checksums), pinned);
    return differences.length === 0 ? [] : [...differences, ...changedFiles(root, checksums)];
  });
}

function changedFiles(root: string, present: Checksums): string[] {
  const list = join(root, checksumsFile);
  if (!existsSync(list)) {
    return [];
  }
  const pinned = parseChecksums(readFileSync(list, 'utf8'));
  pinned.delete(runtimeFile);
  return [...new Set([...pinned.keys(), ...present.keys()])]
    .filter((path) => pinned.get(path) !== present.get(path))
    .slice(0, filesNamed)
    .map((path) => `${path} ${!present.has(path) ? 'is missing' : pinned.has(path) ? 'has changed' : 'was added'}`);
}

function compare<Value>(what: string, found: Value, pinned: Value): string[] {
  return found === pinned ? [] : [`${what} is ${found}, not ${pinned}`];
}

function unlessUnreadable(what: string, differences: () => string[]): string[] {
  try {
    return differences();
  } catch (error) {
    return [`${what} can't be read (${messageOf(error)})`];
  }
}
