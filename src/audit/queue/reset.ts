import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SalError } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import { settleAttention } from '../../core/inbox/items.js';
import { removeTree, syncPath } from '../../storage/durable.js';
import { listDirectory } from '../../storage/list-directory.js';
import { isStorageFile, jobFile, pluginPlaces, projectKey } from '../plugins/places.js';

/* Without a project, each of these acts on all of them. */

const entriesAtOnce = 256;

/** Stays clear of the ledger, so it needs neither the daemon nor its lock. */
export function dropScanData(state: string, project?: string): void {
  const isSavedScan = (path: string) => /\/[0-9a-f]{24}\.json[^/]*$/.test(path);
  for (const path of filesOf(pluginPlaces(state).scans, project).filter(isSavedScan)) {
    removeTree(path);
  }
}

/** An action that the daemon runs could write to its plugin's storage, or report on an entry that is gone. */
export function requireNoActionRunning({ ledger, workerId }: Core, project?: string): void {
  const running = ledger.get<{ id: string }>(
    `SELECT id FROM queue_entries
     WHERE state = 'running' AND worker_id = :workerId AND project = coalesce(:project, project)`,
    { workerId, project: project ?? null },
  );
  if (running) {
    const hint = `Wait for it, or use \`sal queue cancel ${running.id}\`.`;
    throw new SalError('conflict', `The daemon is running the entry ${running.id}.`, hint);
  }
}

/** Drops the entries that there are now, with their inbox items and job files. Returns how many. */
export async function dropEntries(core: Core, project?: string): Promise<number> {
  const newest = core.ledger.get<{ seq: number | null }>('SELECT max(seq) AS seq FROM queue_entries')?.seq ?? 0;
  for (let dropped = 0; ; ) {
    const ids = await core.ledger.write(() => deleteSome(core, newest, project));
    await removeFiles(
      core,
      ids.map((id) => jobFile(core.paths.state, id)),
    );
    dropped += ids.length;
    if (ids.length < entriesAtOnce) {
      return dropped;
    }
  }
}

function deleteSome(core: Core, newest: number, project?: string): string[] {
  const rows = core.ledger.all<{ id: string }>(
    `DELETE FROM queue_entries
     WHERE seq IN (SELECT seq FROM queue_entries
                   WHERE seq <= :newest ${project ? 'AND project = :project' : ''} LIMIT :entriesAtOnce)
     RETURNING id`,
    { newest, project, entriesAtOnce },
  );
  for (const { id } of rows) {
    settleAttention(core, `entry:${id}`);
  }
  return rows.map(({ id }) => id);
}

export async function dropPluginStorage(core: Core, project?: string): Promise<void> {
  const { storage } = pluginPlaces(core.paths.state);
  await removeFiles(core, filesOf(storage, project).filter(isStorageFile));
  if (existsSync(storage)) {
    syncPath(storage);
  }
}

async function removeFiles({ files }: Core, paths: string[]): Promise<void> {
  const [failure] = Object.entries(paths.length > 0 ? await files.run('removeAll', { paths }) : {});
  if (failure) {
    throw new SalError('internal', `Can't remove ${failure.join(': ')}.`);
  }
}

function filesOf(directory: string, project?: string): string[] {
  return listDirectory(directory)
    .filter((name) => project === undefined || name.includes(projectKey(project)))
    .map((name) => join(directory, name));
}
