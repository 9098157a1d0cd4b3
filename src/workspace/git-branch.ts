import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { statePaths } from '../base/state-paths.js';
import { ancestorsOf, bytesOf } from './file-names.js';
import { openResult } from './saved-changes.js';
import { unpackUnder } from './unpack-result.js';

export interface BranchRequest {
  state: string;
  result: string;
  source: string;
  commit: string;
  branch: string;
  message: string;
}

type Git = (args: string[], input?: string | Buffer) => string;

/** No hook runs, nothing is written beside the real index, and the objects are durable before the branch is. */
const configuration = [
  'core.hooksPath=/dev/null',
  'core.fsmonitor=false',
  'core.splitIndex=false',
  'core.sparseCheckout=false',
  'core.fsync=loose-object,reference',
].flatMap((setting) => ['-c', setting]);

/**
 * Commits a result on top of its captured commit, as a new branch of the source. The index and the work tree that
 * git is given lie in `scratch`, so the source's own are never read or written. Returns a line on what was done.
 */
export function commitToBranch(request: BranchRequest, scratch: string): string {
  const { source, commit, branch, message } = request;
  const inSource = gitIn(source);
  const workTree = join(scratch, 'tree');
  mkdirSync(workTree);
  const git = gitIn(workTree, {
    GIT_DIR: inSource(['rev-parse', '--absolute-git-dir']),
    GIT_WORK_TREE: workTree,
    GIT_INDEX_FILE: join(scratch, 'index'),
    ...fallbackIdentity(inSource),
  });
  git(['read-tree', commit]);
  stageChanges(git, request, workTree, inSource(['rev-parse', '--show-prefix']));
  const tree = git(['write-tree']);
  if (tree === git(['rev-parse', `${commit}^{tree}`])) {
    return 'git sees no change, so no branch was made';
  }
  const made = git(['commit-tree', '-p', commit, tree], message);
  // The empty old value refuses to move a branch that exists.
  git(['update-ref', '-m', 'sal: publish a result', `refs/heads/${branch}`, made, '']);
  return `branch ${branch} at ${made.slice(0, 12)} in ${source}`;
}

/** `prefix` is where the source lies in its repository. Git applies its own line-ending rules and filters. */
function stageChanges(git: Git, { state, result }: BranchRequest, workTree: string, prefix: string): void {
  const saved = openResult(statePaths(state), result);
  const paths = saved.changes.map(({ path }) => prefix + path);
  requireOutsideSubmodules(git, paths);
  const written = saved.changes.flatMap(({ after }) => after ?? []);
  for (const entry of written) {
    unpackUnder(join(workTree, prefix), saved.result, entry);
  }
  const list = (entries: { path: string }[]) => bytesOf(entries.map(({ path }) => `${prefix}${path}\0`).join(''));
  git(['update-index', '--force-remove', '-z', '--stdin'], list(saved.changes.filter(({ after }) => !after)));
  git(['update-index', '--add', '--replace', '-z', '--stdin'], list(written));
  // Git passes over a path that it won't track, such as `git~1`, with no more than a warning.
  const staged = new Set(git(['ls-files', '-z']).split('\0'));
  const dropped = written.find(({ path }) => !staged.has(bytesOf(prefix + path).toString()));
  if (dropped) {
    throw new Error(`Git will not track ${dropped.path}.`);
  }
}

function requireOutsideSubmodules(git: Git, paths: string[]): void {
  const links = git(['ls-files', '--stage', '-z']).matchAll(/(?:^|\0)160000 [^\t]+\t([^\0]+)/g);
  const submodules = new Set(Array.from(links, ([, path]) => path));
  const inside = paths.find((path) => ancestorsOf(path).some((ancestor) => submodules.has(ancestor)));
  if (inside) {
    throw new Error(`${inside} is in a submodule, and one branch can't hold a change to it.`);
  }
}

function fallbackIdentity(git: Git): Record<string, string> {
  try {
    git(['-c', 'user.useConfigOnly=true', 'var', 'GIT_COMMITTER_IDENT']);
    return {};
  } catch {
    const [name, email] = ['sal', 'sal@localhost'];
    return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
  }
}

function gitIn(cwd: string, variables: Record<string, string> = {}): Git {
  const options = { cwd, env: { ...variables, ...process.env }, stdio: 'pipe', maxBuffer: 2 ** 28 } as const;
  return (args, input) =>
    execFileSync('git', [...configuration, ...args], { ...options, input })
      .toString()
      .replace(/\n$/, '');
}
