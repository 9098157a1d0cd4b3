import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type Database from 'better-sqlite3';
import { formatBytes, formatCount } from '../../base/quantities.js';
import type { StatePaths } from '../../base/state-paths.js';
import { diskUse } from '../../storage/disk-use.js';
import { freeBytes } from '../../storage/durable.js';
import { listDirectory } from '../../storage/list-directory.js';
import { mountedTrees, sum } from '../retention/reclaim.js';
import { fine, someOf, type Verdict, warning } from './finding.js';

const manyRoots = 100;
const manyBytes = 1024 ** 3;

export function checkRoots(paths: StatePaths, database: Database.Database): Verdict[] {
  const names = listDirectory(paths.roots);
  const recorded = database.prepare('SELECT 1 FROM occurrences WHERE id = ?');
  const stray = names.filter((name) => !recorded.get(name)).map((name) => join(paths.roots, name));
  const ended = database.prepare(
    'SELECT 1 FROM occurrences WHERE id = ? AND resolved_at IS NOT NULL AND result IS NULL',
  );
  const unsaved = names.filter((name) => ended.get(name));
  const published = database.prepare<[], { id: string; root: string }>(
    `SELECT id, root FROM occurrences
     WHERE resolved_at IS NULL AND root_digest IS NOT NULL AND state IN ('failed', 'blocked', 'waiting')`,
  );
  const lost = published.all().flatMap(({ id, root }) => (existsSync(root) ? [] : [id]));
  const problems = [
    ...Array.from(mountedTrees({ paths }).values(), ({ message, hint }) => warning(message, hint ?? '')),
    ...checkStoppedRoots(paths, database, names),
    stray.length > 0 &&
      warning(
        `Stray roots, which have no record: ${someOf(stray)}.`,
        'Take what you need from them, then delete them.',
      ),
    unsaved.length > 0 &&
      warning(
        `Roots kept because no result was saved from them: ${someOf(unsaved)}.`,
        'Take what you need from them, then run `sal cancel --discard ID`.',
      ),
    lost.length > 0 &&
      warning(`Unresolved runs whose root is gone: ${someOf(lost)}.`, 'Run `sal retry ID`, or `sal cancel ID`.'),
  ].filter((problem) => problem !== false);
  return problems.length > 0 ? problems : [fine(`${formatCount(names.length, 'root')}, and none is stray.`)];
}

/** The roots of failed and blocked runs stay until somebody acts, and so pile up where nobody looks. */
function checkStoppedRoots(paths: StatePaths, database: Database.Database, names: string[]): Verdict[] {
  const stopped = database.prepare(
    `SELECT 1 FROM occurrences WHERE id = ? AND resolved_at IS NULL AND state IN ('failed', 'blocked')`,
  );
  const sizes = names.filter((name) => stopped.get(name)).map((name) => diskUse(join(paths.roots, name)));
  return judgeStoppedRoots(sizes, freeBytes(paths.state));
}

export function judgeStoppedRoots(sizes: number[], free: number): Verdict[] {
  const bytes = sum(sizes);
  if (sizes.length < manyRoots && bytes <= Math.min(manyBytes, free)) {
    return [];
  }
  const runs = formatCount(sizes.length, 'failed or blocked run keeps', 'failed or blocked runs keep');
  const remedy =
    'See `sal du`, and end them with `sal cancel ID`. To close single runs a week after they fail, ' +
    'run `sal config set retention.closeFailedAfterMs 604800000`.';
  return [warning(`${runs} ${formatBytes(bytes)} in roots, and ${formatBytes(free)} is free.`, remedy)];
}
