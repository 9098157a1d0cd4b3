import { renameSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../base/digest.js';
import { tolerating } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import type { StatePaths } from '../../base/state-paths.js';
import { listDirectory } from '../../storage/list-directory.js';
import type { FileContext } from '../context.js';
import { remove } from '../reclaim.js';

/* `STATE/spares`: finished roots that wait for the next run of their source. Whoever renames one away has it. */

export interface Spare {
  path: string;
  keptAt: number;
  sourceKey: string;
}

const mostSpares = 16;
/** Space is short below both of these. */
const shortShare = 0.1;
const ampleBytes = 10 * 1024 ** 3;

/** Newest first. */
export function listSpares({ spares }: StatePaths): Spare[] {
  const matches = listDirectory(spares).map((name) => /^(\d+)-([0-9a-f]{16})-spare_\w{12}$/.exec(name));
  return matches
    .filter((match) => match !== null)
    .map(([name, keptAt, sourceKey = '']) => ({ path: join(spares, name), keptAt: Number(keptAt), sourceKey }))
    .sort((left, right) => right.keptAt - left.keptAt);
}

export function isSpaceShort({ state }: StatePaths): boolean {
  const { bavail, bsize, blocks, ffree, files } = statfsSync(state);
  return (bavail < blocks * shortShare && bavail * bsize < ampleBytes) || ffree < files * shortShare;
}

/** Moves the newest spare of a source to scratch, and returns where it now is. */
export function takeSpare({ paths, temporary }: FileContext, source: string): string | undefined {
  for (const { path } of listSpares(paths).filter(({ sourceKey }) => sourceKey === keyOf(source))) {
    const taken = temporary(join(paths.scratch, newId('spare')));
    if (unlessTaken(() => renameSync(path, taken))) {
      return taken;
    }
  }
  return undefined;
}

/** Adds a spare, and drops the oldest beyond the limits. */
export function shelve({ paths, limits }: FileContext, source: string, directory: string): void {
  const key = keyOf(source);
  renameSync(directory, join(paths.spares, `${Date.now()}-${key}-${newId('spare')}`));
  dropSpares(
    paths,
    listSpares(paths)
      .filter(({ sourceKey }) => sourceKey === key)
      .slice(limits.spares),
  );
  dropSpares(paths, listSpares(paths).slice(mostSpares));
}

export function dropSpares(paths: StatePaths, spares = listSpares(paths)): void {
  for (const { path } of spares) {
    unlessTaken(() => remove({ paths }, { path }));
  }
}

function keyOf(source: string): string {
  return sha256(source).slice(0, 16);
}

/** False if another thread came first. */
function unlessTaken(work: () => void): boolean {
  return tolerating(['ENOENT'], work);
}
