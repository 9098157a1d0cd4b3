import { existsSync } from 'node:fs';
import { opendir, rm, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { SalError } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import type { Duty } from '../../core/handlers.js';
import { settleAttention } from '../../core/inbox/items.js';
import { reportFailure } from '../../core/report.js';
import { logDirectory } from '../../runs/log-directory.js';
import { isJobFile, jobFile, pluginPlaces } from '../plugins/places.js';
import { hasEntry } from './entries.js';

const dayMs = 86_400_000;
/** A younger file may belong to a submission that has yet to commit. */
const orphanAgeMs = 3_600_000;

type Values = { project?: string } & Record<string, unknown>;

/** Removes the entries that meet a condition, with their inbox items, job files and logs. Returns how many. */
export async function removeEntries(core: Core, condition: string, values: Values): Promise<number> {
  const due = `SELECT seq FROM queue_entries WHERE ${condition} AND project = coalesce(:project, project) LIMIT 256`;
  const removeSome = () => {
    const rows = core.ledger.all<{ id: string }>(
      `DELETE FROM queue_entries WHERE seq IN (${due}) RETURNING id`,
      values,
    );
    for (const { id } of rows) {
      settleAttention(core, `entry:${id}`);
    }
    return rows.map(({ id }) => id);
  };
  let removed = 0;
  while (core.ledger.get(due, values)) {
    const ids = await core.ledger.write(removeSome, { evenIfUnready: true });
    await removeFiles(
      core,
      ids.flatMap((id) => [jobFile(core.paths.state, id), logDirectory(core, id)]),
    );
    removed += ids.length;
  }
  if (removed > 0) {
    await core.ledger.write(() => forgetUnused(core), { evenIfUnready: true });
  }
  return removed;
}

export async function removeFiles({ files }: Core, paths: string[]): Promise<void> {
  const [failure] = Object.entries(paths.length > 0 ? await files.run('removeAll', { paths }) : {});
  if (failure) {
    throw new SalError('internal', `Can't remove ${failure.join(': ')}.`);
  }
}

/** Removes what finished by `before`. Without `project` it is retention, which keeps a report that is still in use. */
export async function pruneEntries(core: Core, before: number, project?: string): Promise<number> {
  const isOld = 'finished_at <= :before AND (:project IS NOT NULL OR coalesce(confirmed_at, 0) <= :before)';
  const pruned = await removeEntries(core, isOld, { before, project });
  await removeOrphans(core);
  return pruned;
}

/** Drops the counts and schemas that no entry needs, or each project and version of an action would leave a row. */
function forgetUnused({ ledger }: Core): void {
  ledger.run('DELETE FROM queue_counts WHERE count = 0');
  ledger.run('DELETE FROM queue_report_schemas WHERE digest NOT IN (SELECT report_schema FROM queue_entries)');
}

/** A crash can come between a job file and its commit, or between a pruned entry and its file. */
async function removeOrphans(core: Core): Promise<void> {
  const directory = pluginPlaces(core.paths.state).jobFiles;
  for await (const { name } of existsSync(directory) ? await opendir(directory) : []) {
    if (isJobFile(name) && !hasEntry(core, basename(name, '.md'))) {
      const stats = await stat(join(directory, name)).catch(() => undefined);
      if (stats?.isFile() && Date.now() - stats.mtimeMs > orphanAgeMs) {
        await rm(join(directory, name), { force: true });
      }
    }
  }
}

/** Prunes by `jobs.keepFinishedDays`, at start-up and then daily. */
export function entryRetention(core: Core): Duty {
  let timer: NodeJS.Timeout | undefined;
  const prune = () => {
    const before = core.clock.now() - core.settings.current.jobs.keepFinishedDays * dayMs;
    pruneEntries(core, before).catch((error) => reportFailure('Pruning entries', error));
  };
  return {
    start() {
      prune();
      timer = setInterval(prune, dayMs);
    },
    stop: () => clearInterval(timer),
  };
}
