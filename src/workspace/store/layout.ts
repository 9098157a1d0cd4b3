import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../base/digest.js';
import type { StatePaths } from '../../base/state-paths.js';
import { listDirectory } from '../../storage/list-directory.js';

/*
 * A store is two directories. `packs` holds contents, each named by its hash. `artifacts` holds a directory for each
 * capture or result, whose manifest names its contents. A state directory is a store, and so is a backup.
 */

export type Store = Pick<StatePaths, 'artifacts' | 'packs'>;

export const manifestName = 'manifest.json';
/** Holds all the files of a version 1 artifact. */
export const tarName = 'tree.tar';
export const damageMark = 'damaged';

export function storeIn(directory: string): Store {
  return { artifacts: join(directory, 'artifacts'), packs: join(directory, 'packs') };
}

export function artifactDirectory(store: Pick<Store, 'artifacts'>, digest: string): string {
  return join(store.artifacts, digest.replace(':', '-'));
}

/** What has been learnt of an artifact and one source. Such a note goes with the artifact, and is in no backup. */
export function notePath(store: Store, digest: string, kind: 'mentions' | 'merges', source: string): string {
  return join(artifactDirectory(store, digest), `${kind}-${sha256(source).slice(0, 16)}.json`);
}

export function storedDigests(store: Store): string[] {
  return digestsAmong(readdirSync(store.artifacts));
}

export function digestsAmong(names: string[]): string[] {
  return names.filter((name) => /^v1-[0-9a-f]{64}$/.test(name)).map((name) => name.replace('-', ':'));
}

export function packNames(directory: string): string[] {
  return listDirectory(directory).filter((name) => /^pack_[0-9a-z]{12}(\.retired)?\.tar$/.test(name));
}

/** A retired pack is still read, but nothing new may rely on it: it is damaged, or about to be removed. */
export function retiredName(name: string): string {
  return name.replace(/(\.retired)?\.tar$/, '.retired.tar');
}
