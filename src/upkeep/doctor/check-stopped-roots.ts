import { join } from 'node:path';
import type Database from 'better-sqlite3';
import { formatBytes, formatCount } from '../../base/quantities.js';
import type { StatePaths } from '../../base/state-paths.js';
import { diskUse } from '../../storage/disk-use.js';
import { freeBytes } from '../../storage/durable.js';
import { listDirectory } from '../../storage/list-directory.js';
import { sum } from '../retention/reclaim.js';
import { type Verdict, warning } from './finding.js';

const manyRoots = 100;
const manyBytes = 1024 ** 3;

/** The roots of failed and blocked runs stay until somebody acts, and so pile up where nobody looks. */
export function checkStoppedRoots(paths: StatePaths, database: Database.Database): Verdict[] {
  const stopped = database.prepare(
    `SELECT 1 FROM occurrences WHERE id = ? AND resolved_at IS NULL AND state IN ('failed', 'blocked')`,
  );
  const names = listDirectory(paths.roots).filter((name) => stopped.get(name));
  const sizes = names.map((name) => diskUse(join(paths.roots, name)));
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
