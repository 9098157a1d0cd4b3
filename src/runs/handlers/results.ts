import { existsSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { SalError } from '../../base/errors.js';
import { limits } from '../../base/limits.js';
import type { Core } from '../../core/core.js';
import { recordRunEvent } from '../../core/events.js';
import type { Handlers } from '../../core/handlers.js';
import { getJob } from '../../drafts/jobs.js';
import type { resultMethods } from '../../protocol/jobs.js';
import { controlRun } from '../control-run.js';
import { freezeAsItStands } from '../root/stopped-root.js';
import { type Admitted, getOccurrence, requireAdmitted } from '../store.js';

const patchKeptMs = 600_000;
const noChanges = 'empty';

export function resultHandlers(core: Core): Handlers<typeof resultMethods> {
  let lastApply: Promise<unknown> = Promise.resolve();
  return {
    async 'occurrences.diff'({ occurrence_id, offset, patch: given }, { gone }) {
      const patch = given ?? (await preparePatch(core, withCapture(core, occurrence_id).occurrence, gone));
      if (patch === noChanges) {
        return { patch, size: 0, offset: 0, next_offset: 0, data: '' };
      }
      const file = await open(patchPath(core, patch)).catch(() => {
        throw new SalError('not_found', 'That patch is no longer kept.', 'Ask for the diff again from its start.');
      });
      try {
        const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(limits.chunkBytes), position: offset });
        const { size } = await file.stat();
        return { patch, size, offset, next_offset: offset + bytesRead, data: buffer.toString('base64', 0, bytesRead) };
      } finally {
        await file.close();
      }
    },

    async 'occurrences.apply'({ occurrence_id, revision, merge = false, markers = false }, call) {
      const { occurrence, source } = withCapture(core, occurrence_id);
      controlRun(core, call, occurrence, revision);
      core.readiness.require();
      if (!occurrence.result || ['queued', 'running'].includes(occurrence.state)) {
        const hint = `\`sal diff ${occurrence_id}\` shows what has changed so far.`;
        throw new SalError('conflict', `${occurrence_id} is ${occurrence.state}, and has no result to apply.`, hint);
      }
      const result = occurrence.result.artifact;
      const searchPath = getJob(core, occurrence.job_id).binding.environment.PATH;
      const merging = merge || markers ? { markers, label: occurrence_id, searchPath } : undefined;
      // One at a time, so that two results can't both find a file unchanged and then both write it.
      const applying = lastApply.then(() =>
        result ? core.files.run('applyResult', { result, source, merging }) : { applied: 0, changes: [] },
      );
      lastApply = applying.catch(() => {});
      const outcome = await applying;
      return call.commit(() => {
        const data = { source, artifact: result, applied: outcome.applied };
        recordRunEvent(core, 'result.applied', occurrence, data);
        const { applied_at } = getOccurrence(core, occurrence_id);
        return { occurrence: { ...occurrence, applied_at }, source, ...outcome };
      });
    },
  };
}

function withCapture(core: Core, occurrenceId: string): { occurrence: Admitted; source: string } {
  const occurrence = requireAdmitted(getOccurrence(core, occurrenceId));
  const { source, tree_digest } = getJob(core, occurrence.job_id).binding.workspace;
  if (tree_digest === null) {
    throw new SalError('conflict', `${occurrenceId} ran in ${source} itself, so there is nothing to compare.`);
  }
  return { occurrence, source };
}

/** The patch of the frozen result or, while there is none, of the root as it stands. Returns its name. */
async function preparePatch(core: Core, occurrence: Admitted, signal: AbortSignal): Promise<string> {
  const result = (occurrence.result ?? (await freezeAsItStands(core, occurrence))?.result)?.artifact;
  if (!result) {
    return noChanges;
  }
  const objectFormat = getJob(core, occurrence.job_id).binding.workspace.git?.object_format ?? 'sha1';
  const patch = `${result.replace(':', '_')}_${objectFormat}`;
  const destination = patchPath(core, patch);
  if (!existsSync(destination)) {
    await core.files.run('writePatch', { result, destination, objectFormat }, { signal });
    setTimeout(() => core.files.run('remove', { path: destination }).catch(() => {}), patchKeptMs);
  }
  return patch;
}

function patchPath({ paths }: Core, patch: string): string {
  return join(paths.scratch, `${patch}.patch`);
}
