import { join } from 'node:path';
import { newId } from '../../base/ids.js';
import { requireConsent } from '../../base/mac-access.js';
import type { Core } from '../../core/core.js';
import { captureWorkspace } from '../../drafts/binding.js';
import { accountEnvironment } from '../../executors/environment.js';
import type { Plan } from '../../protocol/plan.js';
import type { FileOptions } from '../../workspace/file-threads.js';

export interface SourceRequest {
  /** `frozen`, `live` or `git:REF`. */
  mode: string;
  directory: string;
  plan: Plan;
  /** Where git is found. */
  environment: Record<string, string>;
}

/** Captures a directory as it is now, or a clean checkout of one of its refs. */
export async function captureSource(core: Core, request: SourceRequest, watching?: FileOptions) {
  const { mode, directory, plan, environment } = request;
  await requireConsent(directory);
  if (!mode.startsWith('git:')) {
    return captureWorkspace(core, { source: directory, plan, environment }, watching);
  }
  const clone = join(core.paths.scratch, newId('checkout'));
  try {
    const { source, commit, warnings } = await core.files.run(
      'checkOut',
      {
        directory,
        ref: mode.slice('git:'.length),
        destination: clone,
        environment: { ...accountEnvironment(), ...environment },
      },
      { signal: watching?.signal },
    );
    const captured = await captureWorkspace(
      core,
      { source, home: directory, plan, environment, checkedOut: commit },
      watching,
    );
    return { workspace: captured.workspace, warnings: [...warnings, ...captured.warnings] };
  } finally {
    await core.files.run('remove', { path: clone });
  }
}
