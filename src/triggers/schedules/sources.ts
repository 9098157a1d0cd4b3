import { execFile } from 'node:child_process';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { messageOf, SalError } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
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

const gitTimeoutMs = 600_000;

/** Captures a directory as it is now, or a clean checkout of one of its refs. */
export async function captureSource(core: Core, request: SourceRequest, watching?: FileOptions) {
  const { mode, directory, plan, environment } = request;
  if (!mode.startsWith('git:')) {
    return captureWorkspace(core, { source: directory, plan, environment }, watching);
  }
  const clone = join(core.paths.scratch, newId('checkout'));
  try {
    const source = await checkOut(request, clone);
    const captured = await captureWorkspace(core, { source, plan, environment }, watching);
    captured.workspace.source = directory;
    return captured;
  } finally {
    await core.files.run('remove', { path: clone });
  }
}

/** Returns the place in the clone that corresponds to the directory. The clone has no way back to the original. */
async function checkOut({ mode, directory, environment }: SourceRequest, clone: string): Promise<string> {
  const ref = mode.slice('git:'.length);
  const env = { ...accountEnvironment(), ...environment };
  const git = async (cwd: string, ...args: string[]) => {
    const settings = ['-c', 'core.hooksPath=/dev/null', '-c', 'core.logAllRefUpdates=false'];
    const { stdout } = await promisify(execFile)('git', ['-C', cwd, ...settings, ...args], {
      env,
      timeout: gitTimeoutMs,
    });
    return stdout.replace(/\n$/, '');
  };
  try {
    const commit = await git(directory, 'rev-parse', '--verify', `${ref}^{commit}`);
    const repository = await git(directory, 'rev-parse', '--absolute-git-dir');
    const copying = ['--quiet', '--no-checkout', '--no-hardlinks', '--template=', '--origin=origin'];
    await git(directory, 'clone', ...copying, '--', repository, clone);
    await git(clone, 'checkout', '--quiet', '--force', '--detach', commit);
    await git(clone, 'remote', 'remove', 'origin');
    // An index without file times is the same for every checkout of a commit, so they share one artifact.
    await rm(join(clone, '.git/index'), { force: true });
    await git(clone, 'read-tree', 'HEAD');
    return join(clone, await git(directory, 'rev-parse', '--show-prefix'), '.').replace(/\/$/, '');
  } catch (error) {
    const cause = (error as { stderr?: string }).stderr?.trim().replaceAll(clone, 'a clone') || messageOf(error);
    const hint = 'The directory must be in a git repository, and the ref must name a commit.';
    throw new SalError('invalid_input', `Can't check out ${ref} of ${directory}: ${cause}`, hint);
  }
}
