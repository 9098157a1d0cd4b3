import { SalError } from '../base/errors.js';
import type { Core } from '../core/core.js';
import type { Plan } from '../protocol/plan.js';
import type { CaptureRequest } from './binding.js';

export function publishesToBranch(core: Core, { connector }: Plan): boolean {
  return connector !== undefined && core.settings.current.connectors[connector]?.builtin === 'git-branch';
}

/** Makes a capture and, for a plan that ends in a branch, proves that it is of one commit and nothing else. */
export async function withCommit<Capture>(
  core: Core,
  request: CaptureRequest & { exclude: string[] },
  take: () => Promise<Capture>,
) {
  const { source, plan, environment, checkedOut, exclude } = request;
  if (!publishesToBranch(core, plan)) {
    return { capture: await take(), commit: undefined, warnings: [] };
  }
  const { cleanCommitOf, signsCommits } = await import('../workspace/git/clean-commit.js');
  const look = () => checkedOut ?? cleanCommitOf(source, environment, core.paths.state, exclude);
  const commit = await look();
  const capture = await take();
  if ((await look()) !== commit) {
    throw new SalError('conflict', `${source} moved to another commit while it was being captured.`, 'Try again.');
  }
  const { connector = '' } = plan;
  const isUnsaid = core.settings.current.connectors[connector]?.sign === undefined;
  const warnings = isUnsaid && (await signsCommits(source, environment)) ? [unsignedWarning(connector)] : [];
  return { capture, commit, warnings };
}

function unsignedWarning(connector: string): string {
  const remedy = `\`sal config set connectors.${connector}.sign true\` has it sign, and \`false\` ends this warning`;
  return `commit.gpgsign is set, but the ${connector} connector's commit will be unsigned. ${remedy}.`;
}
