import { SalError } from '../base/errors.js';
import type { Core } from '../core/core.js';
import type { Plan } from '../protocol/plan.js';

export function publishesToBranch(core: Core, { connector }: Plan): boolean {
  return connector !== undefined && core.settings.current.connectors[connector]?.builtin === 'git-branch';
}

/** Makes a capture and, for a plan that ends in a branch, proves that it is of one commit and nothing else. */
export async function withCommit<Capture>(core: Core, source: string, plan: Plan, take: () => Promise<Capture>) {
  if (!publishesToBranch(core, plan)) {
    return { capture: await take(), commit: undefined };
  }
  const { cleanCommitOf } = await import('../workspace/clean-commit.js');
  const look = () => cleanCommitOf(source, core.paths.state, plan.workspace.exclude);
  const commit = await look();
  const capture = await take();
  if ((await look()) !== commit) {
    throw new SalError('conflict', `${source} moved to another commit while it was being captured.`, 'Try again.');
  }
  return { capture, commit };
}
