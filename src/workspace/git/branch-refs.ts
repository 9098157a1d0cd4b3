import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { listDirectory } from '../../storage/list-directory.js';
import { occurrenceTrailer } from './branch-line.js';
import type { Git } from './run-git.js';

export interface Branch {
  /** Without `refs/heads/`. That of a remote begins with the remote's name. */
  name: string;
  commit: string;
  isLocal: boolean;
}

/** The local branches, and then those of remotes. `filters` are options of `git for-each-ref`. */
export async function listBranches(git: Git, ...filters: string[]): Promise<Branch[]> {
  const format = '--format=%(objectname) %(refname) %(symref)';
  const lines = await git.text(['for-each-ref', format, ...filters, 'refs/heads', 'refs/remotes']);
  return Array.from(lines.matchAll(/^(\w+) refs\/(heads|remotes)\/(\S+) $/gm), ([, commit = '', kind, name = '']) => ({
    name,
    commit,
    isLocal: kind === 'heads',
  }));
}

/** The commits of any branch that descend from `base`, oldest first. `run` is the occurrence that made one, or empty. */
export async function commitsSince(git: Git, base: string) {
  const format = `--format=%H %T %(trailers:key=${occurrenceTrailer},valueonly,unfold,separator=%x2C)`;
  const range = ['--ancestry-path', '--branches', '--remotes', `^${base}`, '--'];
  const lines = await git.text(['log', '--no-show-signature', '--topo-order', '--reverse', format, ...range]);
  return Array.from(lines.matchAll(/^(\w+) (\w+) (.*)$/gm), ([, commit = '', tree = '', run = '']) => ({
    commit,
    tree,
    run,
  }));
}

/** `wanted`, or that with a number. A name is taken in any case, as a directory of branches, and on any remote. */
export function freeName(wanted: string, branches: Branch[]): string {
  const taken = branches.map(({ name, isLocal }) => `${isLocal ? name : name.replace(/^[^/]*\//, '')}/`.toLowerCase());
  for (let number = 1; ; number++) {
    const name = number === 1 ? wanted : `${wanted}-${number}`;
    if (!taken.some((other) => other.startsWith(`${name.toLowerCase()}/`))) {
      return name;
    }
  }
}

/** Whether any worktree is on the branch, or will return to it after a rebase or a bisection. */
export async function isCheckedOut(git: Git, name: string): Promise<boolean> {
  const worktrees = await git.text(['worktree', 'list', '--porcelain']);
  const common = await git.commonDirectory();
  const linked = listDirectory(join(common, 'worktrees')).map((worktree) => join(common, 'worktrees', worktree));
  const notes = [common, ...linked]
    .flatMap((place) =>
      ['rebase-merge/head-name', 'rebase-apply/head-name', 'BISECT_START'].map((file) => join(place, file)),
    )
    .filter((file) => existsSync(file))
    .map((file) => readFileSync(file, 'utf8').trim());
  return (
    worktrees.split('\n').includes(`branch refs/heads/${name}`) ||
    notes.includes(`refs/heads/${name}`) ||
    notes.includes(name)
  );
}
