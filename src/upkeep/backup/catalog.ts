import { join } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import type { StatePaths } from '../../base/state-paths.js';
import { listDirectory } from '../../storage/list-directory.js';
import { type Backup, describeBackup, readManifest } from './format.js';

export function backupsDirectory({ state }: StatePaths): string {
  return join(state, 'backups');
}

/** A name that sorts by time, such as `20300102T030405Z-manual_x7k2`. */
export function timedName(now: number, reason: string): string {
  return `${new Date(now).toISOString().replace(/[-:]|\.\d+/g, '')}-${newId(reason).slice(0, reason.length + 5)}`;
}

/** The backups in the state directory, newest first and unverified. `onUnreadable` hears of any other entry. */
export function listBackups(paths: StatePaths, onUnreadable = (_message: string) => {}): Backup[] {
  const directory = backupsDirectory(paths);
  const names = listDirectory(directory).filter((name) => !name.startsWith('.'));
  const backups = names.flatMap((name) => {
    try {
      return [describeBackup(join(directory, name), readManifest(join(directory, name)))];
    } catch (error) {
      onUnreadable(messageOf(error));
      return [];
    }
  });
  return backups.sort((left, right) => right.created_at - left.created_at);
}

/** The newest backup that a build which knows `schema` can run: after an upgrade, the one taken before migrating. */
export function backupForSchema(paths: StatePaths, schema: number): Backup | undefined {
  return listBackups(paths).find((backup) => backup.schema <= schema);
}
