import type { Core } from '../../core/core.js';
import type { Handlers } from '../../core/handlers.js';
import { getJob } from '../../drafts/jobs.js';
import type { Binding, RunOutputs } from '../../protocol/records.js';
import type { runFileMethods } from '../../protocol/run-files.js';
import { outputsAsTheyStand } from '../root/outputs.js';
import { type Admitted, getOccurrence, isAdmitted } from '../store.js';

const pageItems = 256;
/** For a reader that went away before the last chunk. */
const spoolKeptMs = 600_000;

export function runFileHandlers(core: Core): Handlers<typeof runFileMethods> {
  return {
    async 'occurrences.files'({ occurrence_id, offset, outputs: given }, { gone: signal }) {
      const occurrence = getOccurrence(core, occurrence_id);
      if (!isAdmitted(occurrence)) {
        return { items: [], next_offset: null, outputs: null, warnings: [] };
      }
      const { binding } = getJob(core, occurrence.job_id);
      return core.holds.during([occurrence_id], async () => {
        const found = given === undefined ? await outputsOf(core, occurrence, binding, signal) : null;
        const outputs = given ?? found?.artifact ?? null;
        const request = { outputs, delivered: deliveredBy(occurrence, binding), offset, count: pageItems };
        const page = await core.files.run('listRunFiles', request, { signal });
        return { ...page, outputs, warnings: found?.warnings ?? [] };
      });
    },

    async 'artifacts.read'(request, { gone: signal }) {
      const read = () => core.files.run('readStoredFile', request, { signal });
      const { spool: path, ...chunk } = await core.holds.during([request.artifact], read);
      if (path && request.offset === 0) {
        setTimeout(() => core.files.run('remove', { path }).catch(() => {}), spoolKeptMs);
      }
      return chunk;
    },
  };
}

/** A run that is under way, or was interrupted, has more in its root than was kept. */
async function outputsOf(
  core: Core,
  occurrence: Admitted,
  binding: Binding,
  signal: AbortSignal,
): Promise<RunOutputs | null> {
  const { resolved_at, state, reason, outputs } = occurrence;
  const mayHaveMore = resolved_at === null && state !== 'failed' && reason !== 'review' && core.readiness.ready;
  return (mayHaveMore && (await outputsAsTheyStand({ core, occurrence, binding }, { signal }))?.outputs) || outputs;
}

function deliveredBy({ result }: Admitted, { plan, workspace: { tree_digest: capture } }: Binding) {
  return result && capture ? { capture, result: result.artifact, patterns: plan.deliverables } : undefined;
}
