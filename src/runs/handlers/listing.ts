import { realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { Core } from '../../core/core.js';
import type { Handlers } from '../../core/handlers.js';
import type { runListingMethods } from '../../protocol/run-listing.js';
import type { Claims } from '../claim/claims.js';
import { listRuns, searchRuns } from '../listing.js';
import { namedRun } from '../named-run.js';

export function listingHandlers(core: Core, claims: Claims): Handlers<typeof runListingMethods> {
  return {
    async 'occurrences.list'({ cwd, ...given }, { gone }) {
      const request = { ...given, cwd: await asRecorded(cwd) };
      const isSearch = request.search !== undefined || cwd !== undefined;
      const page = isSearch ? await searchRuns(core, request, gone) : listRuns(core, request);
      return { ...page, items: page.items.map((run) => ({ ...run, ...claims.explain(run) })) };
    },

    'occurrences.resolve': async ({ run, cwd, purpose }) => namedRun(core, run, await asRecorded(cwd), purpose),
  };
}

/** Runs are recorded under real paths, and outlive their directories. */
async function asRecorded(cwd: string | undefined): Promise<string | undefined> {
  return cwd && (await realpath(cwd).catch(() => resolve(cwd)));
}
