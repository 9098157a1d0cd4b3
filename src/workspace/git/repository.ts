import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { readable } from '../scan.js';
import { Git, unlessGitFails } from './run-git.js';
import { type ListedSetting, listSettings } from './settings.js';

/** A repository of the source. Its paths are real ones. */
export interface Repository {
  /** The top of its work tree. */
  top: string;
  /** Holds what is this work tree's own, such as HEAD and the index. */
  gitDirectory: string;
  /** Holds what its worktrees share. It differs from `gitDirectory` only for a linked worktree. */
  commonDirectory: string;
  git: Git;
  /** Undefined where git is missing, or can't read the repository. */
  settings: ListedSetting[] | undefined;
}

export async function openRepository(top: string, gitDirectory: string, environment: NodeJS.ProcessEnv) {
  const git = new Git(existsSync(top) ? top : gitDirectory, environment);
  const pinned = git.with({ GIT_DIR: gitDirectory, GIT_WORK_TREE: git.directory });
  const listed = await unlessGitFails(listSettings(pinned));
  const settings = listed?.some(({ isLocal }) => isLocal) ? listed : undefined;
  const repository: Repository = { top, gitDirectory, commonDirectory: commonOf(gitDirectory), git: pinned, settings };
  return repository;
}

/** Where the `.git` of a directory leads, be it a directory, a file or a link. */
export function gitDirectoryOf(top: string): string | undefined {
  const location = join(top, '.git');
  if (!existsSync(location)) {
    return undefined;
  }
  const named = statSync(location).isDirectory() ? '.git' : /^gitdir: (.+)$/.exec(readPointer(location))?.[1];
  return named && existsSync(resolve(top, named, 'HEAD')) ? realpathSync(resolve(top, named)) : undefined;
}

export function commonOf(gitDirectory: string): string {
  const common = resolve(gitDirectory, readPointer(join(gitDirectory, 'commondir')));
  return existsSync(common) ? realpathSync(common) : gitDirectory;
}

/** Whether git could find a repository from here. It saves starting git for a directory that is in none. */
export function hasGitAbove(directory: string): boolean {
  const parent = dirname(directory);
  return parent !== directory && (existsSync(join(parent, '.git')) || hasGitAbove(parent));
}

/** The text of one of the small files in which git names other directories. Empty if there is none. */
export function readPointer(location: string): string {
  const stats = existsSync(location) ? statSync(location) : undefined;
  return stats?.isFile() && stats.size < 65_536
    ? readable(location, () => readFileSync(location, 'utf8')).trimEnd()
    : '';
}
