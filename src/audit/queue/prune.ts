import { existsSync } from 'node:fs';
import { opendir, rm, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Core } from '../../core/core.js';
import type { Duty } from '../../core/handlers.js';
import { settleAttention } from '../../core/inbox/items.js';
import { reportFailure } from '../../core/report.js';
import { isJobFile, jobFile, pluginPlaces } from '../plugins/places.js';

const dayMs = 86_400_000;
const mostAtOnce = 500;
/** A younger file may belong to a submission that has yet to commit. */
const orphanAgeMs = 3_600_000;

/** Removes the entries that finished by `before`, with their job files. Without `project`, those of all projects. */
export async function pruneEntries(core: Core, before: number, project?: string): Promise<number> {
  const due = `
    SELECT seq FROM queue_entries INDEXED BY queue_finished
    WHERE finished_at <= :before AND (:project IS NULL OR project = :project)
    LIMIT ${mostAtOnce}`;
  const removeSome = () => {
    const sql = `DELETE FROM queue_entries WHERE seq IN (${due}) RETURNING id, mode`;
    const rows = core.ledger.all<{ id: string; mode: string }>(sql, { before, project });
    for (const { id } of rows) {
      settleAttention(core, `entry:${id}`);
    }
    return rows;
  };
  let pruned = 0;
  while (core.ledger.get(due, { before, project })) {
    const rows = await core.ledger.write(removeSome, { evenIfUnready: true });
    const files = rows.filter(({ mode }) => mode !== 'local').map(({ id }) => jobFile(core.paths.state, id));
    await Promise.all(files.map((file) => rm(file, { force: true })));
    pruned += rows.length;
  }
  if (pruned > 0) {
    await core.ledger.write(() => forgetUnused(core), { evenIfUnready: true });
  }
  await removeOrphans(core);
  return pruned;
}

/** Or every project, and every version of an action, would leave a row for good. */
function forgetUnused({ ledger }: Core): void {
  ledger.run('DELETE FROM queue_counts WHERE count = 0');
  ledger.run('DELETE FROM queue_report_schemas WHERE digest NOT IN (SELECT report_schema FROM queue_entries)');
}

/** A crash can come between a job file and its commit, or between a pruned entry and its file. */
async function removeOrphans({ paths, ledger }: Core): Promise<void> {
  const directory = pluginPlaces(paths.state).jobFiles;
  for await (const { name } of existsSync(directory) ? await opendir(directory) : []) {
    if (isJobFile(name) && !ledger.get('SELECT 1 FROM queue_entries WHERE id = ?', basename(name, '.md'))) {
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
