import { join } from 'node:path';
import { newId } from '../base/ids.js';
import { reportFailure } from '../core/report.js';
import { writeFiles } from '../core/required-files.js';
import { blockingAs } from '../runs/halt.js';
import type { CleanRequest } from '../workspace/clean-root.js';
import type { Layer } from '../workspace/layers.js';
import type { RootRequest } from '../workspace/root-view.js';
import type { LiveAttempt } from './live-attempt.js';

/** Lends `work` a root made of nothing but the run's capture, a result and some caches. */
export async function inCleanRoot<T>(
  attempt: LiveAttempt,
  ground: Pick<CleanRequest, 'result' | 'withoutGuarded'> & { layers: Layer[] },
  work: (request: CleanRequest) => Promise<T>,
): Promise<T> {
  const { core, root } = attempt.run;
  const path = join(core.paths.scratch, newId('clean'));
  const own = root.request as RootRequest;
  const request = { ...own, ...ground, root: path, workedIn: root.path, changedSince: undefined };
  try {
    await blockingAs('provisioning', writeFiles(core, 'makeCleanRoot', request, { signal: attempt.signal }));
    attempt.resources.roots.add(path);
    return await work(request);
  } finally {
    // A fill or a check that has filled the disk must be found while its root is there to show it.
    await attempt.run.diskGuard.check();
    attempt.resources.roots.delete(path);
    const failures = await core.files.run('retireRoots', { roots: [path] }).catch((error) => ({ [path]: error }));
    for (const failure of Object.values(failures)) {
      reportFailure(`Removing ${path}`, failure);
    }
  }
}
