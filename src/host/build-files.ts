import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { SalError } from '../base/errors.js';

/** Where each file of a build is now, by its path in a release. */
export type BuildFiles = Map<string, string>;

interface PackageJson {
  version: string;
  files?: string[];
  dependencies?: Record<string, string>;
  peerDependencies?: Record<string, string>;
  peerDependenciesMeta?: Record<string, { optional?: boolean }>;
}

export const runtimeFile = 'runtime/node';
export const addonFile = 'node_modules/better-sqlite3/build/Release/better_sqlite3.node';
export const checksumsFile = 'SHA256SUMS';

const sqlitePackage = 'node_modules/better-sqlite3';
const sqliteParts = ['package.json', 'LICENSE', 'lib', 'build/Release/better_sqlite3.node'];
const usedOnlyByNpm = 'prebuild-install';
const neverLoaded = /\.(map|[cm]?ts)$|^node_modules\/.*\/(readme|changelog|history)\.md$/i;

/** The program and its production dependencies, from a checkout, an npm installation, a bundle or a release. */
export function listBuild(root: string): BuildFiles {
  const files: BuildFiles = new Map();
  if (existsSync(join(root, checksumsFile))) {
    // Already laid out, perhaps by another version with other rules, so whatever is there counts.
    const directories = readdirSync(root, { withFileTypes: true }).filter((entry) => entry.isDirectory());
    addFiles(files, root, '', ['package.json', ...directories.map((entry) => entry.name)]);
    files.delete(runtimeFile);
    return files;
  }
  addFiles(files, root, '', ['package.json', ...(readPackage(root).files ?? [])]);
  for (const [place, source] of placeDependencies(root)) {
    const parts = place === sqlitePackage ? sqliteParts : readdirSync(source).filter((name) => name !== 'node_modules');
    addFiles(files, source, place, parts);
  }
  return new Map([...files].filter(([path]) => !neverLoaded.test(path)));
}

function addFiles(files: BuildFiles, directory: string, place: string, names: string[]): void {
  for (const name of names.filter((name) => !name.startsWith('.'))) {
    const source = join(directory, name);
    const stats = statSync(source, { throwIfNoEntry: false });
    if (stats?.isDirectory()) {
      addFiles(files, source, join(place, name), readdirSync(source));
    } else if (stats?.isFile()) {
      files.set(join(place, name), source);
    }
  }
}

/** Gives each package a place where Node will find it, however npm or pnpm had arranged them. */
function placeDependencies(root: string): Map<string, string> {
  const placed = new Map([['', root]]);
  for (const [place, directory] of placed) {
    for (const name of dependenciesOf(readPackage(directory))) {
      const source = findPackage(directory, name);
      const nearest = placesSeenFrom(place, name).flatMap((seen) => placed.get(seen) ?? [])[0];
      if (nearest === undefined) {
        placed.set(join('node_modules', name), source);
      } else if (readPackage(nearest).version !== readPackage(source).version) {
        placed.set(join(place, 'node_modules', name), source);
      }
    }
  }
  placed.delete('');
  return placed;
}

function placesSeenFrom(place: string, name: string): string[] {
  const here = join(place, 'node_modules', name);
  return place === '' ? [here] : [here, ...placesSeenFrom(place.slice(0, place.lastIndexOf('node_modules/')), name)];
}

function dependenciesOf({ dependencies = {}, peerDependencies = {}, peerDependenciesMeta }: PackageJson): string[] {
  const peers = Object.keys(peerDependencies).filter((name) => !peerDependenciesMeta?.[name]?.optional);
  return [...Object.keys(dependencies), ...peers].filter((name) => name !== usedOnlyByNpm);
}

function findPackage(dependent: string, name: string): string {
  const searched = createRequire(join(dependent, 'package.json')).resolve.paths(`${name}/package.json`) ?? [];
  const found = searched.map((parent) => join(parent, name)).find((path) => existsSync(join(path, 'package.json')));
  if (!found) {
    throw new SalError('damaged', `${dependent} needs the package ${name}, which is missing.`, 'Install sal again.');
  }
  return realpathSync(found);
}

function readPackage(directory: string): PackageJson {
  return JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));
}
