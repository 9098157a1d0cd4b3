import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../base/digest.js';
import { realPath } from '../../base/state-paths.js';
import { listDirectory } from '../../storage/list-directory.js';

/** Where plugins, the graph and the queue keep files in the state directory. */
export function pluginPlaces(state: string) {
  return {
    /** Plugins for every project, put there by the user. */
    installed: join(state, 'plugins'),
    /** Which plugins are enabled. Replaced atomically. */
    switches: join(state, 'plugins.json'),
    /** One SQLite file for each plugin and project, in either storage mode. */
    storage: join(state, 'plugin-data'),
    /** The last scan of each project. Safe to delete at any time. */
    scans: join(state, 'scans'),
    /** The job files of entries, which never change once written. */
    jobFiles: join(state, 'queue'),
  };
}

/** The real paths of the folders in `parent` that hold a `plugin.json`. */
export function pluginFoldersIn(parent: string): string[] {
  const names = existsSync(parent) && statSync(parent).isDirectory() ? readdirSync(parent).sort() : [];
  return names
    .filter((name) => existsSync(join(parent, name, 'plugin.json')))
    .map((name) => realPath(join(parent, name)));
}

/** Names a project, given its real path, in a file name. */
export function projectKey(project: string): string {
  return sha256(project).slice(0, 24);
}

export function jobFile(state: string, entryId: string): string {
  return join(state, 'queue', `${entryId}.md`);
}

/** The state directory may also be a person's own, so only files with sal's names are ever removed from it. */
export function isJobFile(name: string): boolean {
  return /^ent_[0-9a-z]{12}\.md$/.test(name);
}

export function isStorageFile(path: string): boolean {
  return /\.[0-9a-f]{24}\.db(-wal|-shm|-journal)?$/.test(path);
}

export function storageFile(state: string, project: string, pluginId: string): string {
  return join(pluginPlaces(state).storage, `${encodeURIComponent(pluginId)}.${projectKey(project)}.db`);
}

/**
 * What a backup holds besides the ledger, relative to the state directory. A plugin may be writing one of the
 * `databases`, so SQLite must copy those. Of the `files`, a job file may be pruned before it is copied.
 */
export function filesToBackUp(state: string): { databases: string[]; files: string[] } {
  const within = (directory: string, suffix: string) =>
    listDirectory(join(state, directory))
      .filter((name) => name.endsWith(suffix))
      .map((name) => join(directory, name));
  const switches = existsSync(pluginPlaces(state).switches) ? ['plugins.json'] : [];
  return { databases: within('plugin-data', '.db'), files: [...switches, ...within('queue', '.md')] };
}
