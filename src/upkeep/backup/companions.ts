import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { filesToBackUp } from '../../audit/plugins/places.js';
import { codeOf } from '../../base/errors.js';
import { makeDirectory, removeTree, syncPath } from '../../storage/durable.js';
import { isCorruption } from '../../storage/read-ledger.js';
import { copyFile } from './copy-files.js';
import { snapshot, withDatabase } from './databases.js';
import { dataDirectories, settingsName } from './format.js';
import { checkDatabase } from './verify.js';

/** How long a plugin may keep its storage locked before a backup gives up. */
const busyPluginMs = 60_000;

/** Copies the settings, job files and plugin storage. Returns the storage that is too damaged to copy. */
export function copyCompanions(state: string, backup: string): string[] {
  const { databases, files } = filesToBackUp(state);
  const damaged: string[] = [];
  for (const path of [settingsName, ...files, ...databases].filter((each) => !basename(each).startsWith('.'))) {
    makeDirectory(dirname(join(backup, path)));
    try {
      (databases.includes(path) ? copyDatabase : copyPlainFile)(state, backup, path);
    } catch (error) {
      removeTree(join(backup, path));
      if (isCorruption(error) || codeOf(error) === 'damaged') {
        damaged.push(path);
      } else if (existsSync(join(state, path))) {
        throw error;
      }
    }
  }
  syncDataDirectories(backup);
  return damaged;
}

function copyPlainFile(state: string, backup: string, path: string): void {
  copyFile(join(state, path), join(backup, path));
}

function copyDatabase(state: string, backup: string, path: string): void {
  // Writable, so that SQLite can roll back what a plugin that was killed left half done.
  withDatabase(join(state, path), { timeout: busyPluginMs }, (database) => snapshot(database, join(backup, path)));
  checkDatabase(backup, path);
}

export function syncDataDirectories(top: string): void {
  for (const directory of dataDirectories.map((name) => join(top, name)).filter((path) => existsSync(path))) {
    syncPath(directory);
  }
}
