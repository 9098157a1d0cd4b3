import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SalError } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import { removeTree, syncPath } from '../../storage/durable.js';
import { listDirectory } from '../../storage/list-directory.js';
import { isStorageFile, pluginPlaces, projectKey } from '../plugins/places.js';
import { removeEntries, removeFiles } from './prune.js';

/* Without a project, each of these acts on all of them. */

/** Stays clear of the ledger, so it needs neither the daemon nor its lock. */
export function dropScanData(state: string, project?: string): void {
  const isSavedScan = (path: string) => /\/[0-9a-f]{24}\.json[^/]*$/.test(path);
  for (const path of filesOf(pluginPlaces(state).scans, project).filter(isSavedScan)) {
    removeTree(path);
  }
}

/** Drops the entries that there are now, and plugin storage. Returns how many entries. */
export async function dropData(core: Core, project?: string): Promise<number> {
  const running = core.ledger.get<{ id: string }>(
    `SELECT id FROM queue_entries WHERE state = 'running' AND worker_id = ? AND project = coalesce(?, project)`,
    core.workerId,
    project,
  );
  // Its action could write to its plugin's storage, or report on an entry that is gone.
  if (running) {
    const hint = `Wait for it, or use \`sal queue cancel ${running.id}\`.`;
    throw new SalError('conflict', `The daemon is running the entry ${running.id}.`, hint);
  }
  // Entries first, so that none is left to start and write to the storage.
  const newest = core.ledger.get<{ seq: number | null }>('SELECT max(seq) AS seq FROM queue_entries')?.seq;
  const dropped = await removeEntries(core, 'seq <= :newest', { newest, project });
  const { storage } = pluginPlaces(core.paths.state);
  await removeFiles(core, filesOf(storage, project).filter(isStorageFile));
  if (existsSync(storage)) {
    syncPath(storage);
  }
  return dropped;
}

function filesOf(directory: string, project?: string): string[] {
  return listDirectory(directory)
    .filter((name) => project === undefined || name.includes(projectKey(project)))
    .map((name) => join(directory, name));
}
