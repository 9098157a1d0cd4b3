import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { shellQuote } from '../../base/shell-words.js';
import { statePaths } from '../../base/state-paths.js';
import { ancestorsOf, bytesOf } from '../file-names.js';
import { openResult, type SavedChanges } from '../saved-changes.js';
import { unpackUnder } from '../unpack.js';
import { Git } from './run-git.js';
import { listSettings } from './settings.js';

export interface TreeRequest {
  state: string;
  /** Null for a reply that undid all the earlier changes. */
  result: string | null;
  source: string;
  commit: string;
}

/** Nothing is written beside the real index, and the objects are durable before the branch is. */
const settings = ['core.splitIndex=false', 'core.sparseCheckout=false', 'core.fsync=loose-object,reference'];

export function gitForBranch(source: string): Git {
  return new Git(source, process.env, settings);
}

/**
 * Stores the tree of the captured commit with a result's changes, and returns its id. The index and the work tree that
 * git is given lie in `scratch`, so the source's own are never read or written.
 */
export async function writeResultTree(
  { state, result, source, commit }: TreeRequest,
  scratch: string,
): Promise<string> {
  const inSource = gitForBranch(source);
  const git = await gitInScratch(inSource, scratch);
  await git.text(['read-tree', commit]);
  if (result) {
    await stageChanges(git, openResult(statePaths(state), result), await inSource.text(['rev-parse', '--show-prefix']));
  }
  // A partial clone may lack the files that did not change.
  return git.text(['write-tree', '--missing-ok']);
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
async function stageChanges(git: Git, saved: SavedChanges, prefix: string): Promise<void> {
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
