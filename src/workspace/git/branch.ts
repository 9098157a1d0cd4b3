import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { shellQuote } from '../../base/shell-words.js';
import { statePaths } from '../../base/state-paths.js';
import { ancestorsOf, bytesOf } from '../file-names.js';
import { openResult } from '../saved-changes.js';
import { unpackUnder } from '../unpack-result.js';
import { Git } from './run-git.js';
import { listSettings } from './settings.js';

export interface BranchRequest {
  state: string;
  result: string;
  source: string;
  commit: string;
  branch: string;
  message: string;
  sign: boolean;
}

/** Nothing is written beside the real index, and the objects are durable before the branch is. */
const settings = ['core.splitIndex=false', 'core.sparseCheckout=false', 'core.fsync=loose-object,reference'];

/**
 * Commits a result on top of its captured commit, as a new branch of the source. The index and the work tree that
 * git is given lie in `scratch`, so the source's own are never read or written. Returns a line on what was done.
 */
export async function commitToBranch(request: BranchRequest, scratch: string): Promise<string> {
  const { source, commit, branch, message, sign } = request;
  const inSource = new Git(source, process.env, settings);
  const git = await gitInScratch(inSource, scratch);
  await git.text(['read-tree', commit]);
  await stageChanges(git, request, await inSource.text(['rev-parse', '--show-prefix']));
  // A partial clone may lack the files that did not change.
  const tree = await git.text(['write-tree', '--missing-ok']);
  if (tree === (await git.text(['rev-parse', `${commit}^{tree}`]))) {
    return 'git sees no change, so no branch was made';
  }
  const author = inSource.with({ ...(await fallbackIdentity(inSource)), ...process.env });
  const made = await author.text(['commit-tree', ...(sign ? ['-S'] : []), '-p', commit, tree], message);
  // The empty old value refuses to move a branch that exists.
  await author.text(['update-ref', '-m', 'sal: publish a result', `refs/heads/${branch}`, made, '']);
  return `branch ${branch} at ${made.slice(0, 12)} in ${source}`;
}

async function gitInScratch(inSource: Git, scratch: string): Promise<Git> {
  const workTree = join(scratch, 'tree');
  mkdirSync(workTree);
  const git = new Git(workTree, process.env, settings);
  const places = {
    GIT_DIR: await inSource.text(['rev-parse', '--absolute-git-dir']),
    GIT_WORK_TREE: workTree,
    GIT_INDEX_FILE: join(scratch, 'index'),
  };
  return git.with(places, await filtersFromTop(inSource));
}

/** A filter may be a script of the repository, named from its top. The scratch work tree has only changed files. */
async function filtersFromTop(inSource: Git): Promise<string[]> {
  const top = await inSource.answer(['rev-parse', '--show-toplevel']);
  const filters = (await listSettings(inSource)).filter(({ key }) =>
    /^filter\.(?!lfs\.).*\.(clean|process)$/.test(key),
  );
  // Git expands `%` in a `clean` command, and not in a `process` command.
  const goToTop = (key: string) => `cd ${shellQuote(top ?? '.').replaceAll('%', key.endsWith('.clean') ? '%%' : '%')}`;
  return filters.map(({ key, value }) => `${key}=${value ? `${goToTop(key)} || exit; ${value}` : ''}`);
}

/** `prefix` is where the source lies in its repository. Git applies its own line-ending rules and filters. */
async function stageChanges(git: Git, { state, result }: BranchRequest, prefix: string): Promise<void> {
  const saved = openResult(statePaths(state), result);
  const paths = saved.changes.map(({ path }) => prefix + path);
  await requireOutsideSubmodules(git, paths);
  const written = saved.changes.flatMap(({ after }) => after ?? []);
  for (const entry of written) {
    unpackUnder(join(git.directory, prefix), saved.result, entry);
  }
  const list = (entries: { path: string }[]) => bytesOf(entries.map(({ path }) => `${prefix}${path}\0`).join(''));
  const deleted = saved.changes.filter(({ after }) => !after);
  await git.text(['update-index', '--force-remove', '-z', '--stdin'], list(deleted));
  await git.text(['update-index', '--add', '--replace', '-z', '--stdin'], list(written));
  // Git passes over a path that it won't track, such as `git~1`, with no more than a warning.
  const staged = new Set((await git.text(['ls-files', '-z'])).split('\0'));
  const dropped = written.find(({ path }) => !staged.has(bytesOf(prefix + path).toString()));
  if (dropped) {
    throw new Error(`Git will not track ${dropped.path}.`);
  }
}

async function requireOutsideSubmodules(git: Git, paths: string[]): Promise<void> {
  const links = (await git.fields(['ls-files', '--stage', '-z'])).filter((line) => line.startsWith('160000 '));
  const submodules = new Set(links.map((line) => line.slice(line.indexOf('\t') + 1)));
  const inside = paths.find((path) => ancestorsOf(path).some((ancestor) => submodules.has(ancestor)));
  if (inside) {
    throw new Error(`${inside} is in a submodule, and one branch can't hold a change to it.`);
  }
}

async function fallbackIdentity(git: Git): Promise<Record<string, string>> {
  if (await git.with({}, ['user.useConfigOnly=true']).answer(['var', 'GIT_COMMITTER_IDENT'])) {
    return {};
  }
  const [name, email] = ['sal', 'sal@localhost'];
  return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
}
