import { existsSync, readFileSync } from 'node:fs';
import { isAbsolute, join, relative } from 'node:path';
import { byPath, indexByPath } from '../entries.js';
import { ancestorsOf, isWithin, parentOf } from '../file-names.js';
import { isGitData } from '../ignore-rules.js';
import type { ScannedEntry } from '../scan.js';
import { type Repository, readPointer } from './repository.js';
import {
  borrowedObjects,
  isSharedPart,
  madeEntry,
  ofMainWorktree,
  passingState,
  refFiles,
  scanGitDirectory,
} from './repository-files.js';
import { configFile, type Setting, settingOf } from './settings.js';
import { type Placement, standaloneSettings } from './standalone-settings.js';

/** A copy has no use for these: each of its submodules gets a copy of its own. */
const ties = /^(commondir|gitdir|locked|modules)$/;

/** A git directory while it is made to stand alone, by the paths inside it. */
type GitFiles = Map<string, ScannedEntry>;

/**
 * Makes every repository in a capture stand alone, so that git in a root can't reach the original. A `.git` that leads
 * out of the capture, or to a linked worktree's data, becomes a directory with a copy of the repository.
 */
export async function detachGit(source: string, scanned: ScannedEntry[], repositories: Repository[]) {
  const kept = withoutUsersWorktrees(scanned);
  if (repositories.length === 0) {
    return kept;
  }
  const apart = repositories
    .map(({ gitDirectory }) => relative(source, gitDirectory))
    .filter((path) => !isGitData(path));
  const isOfGit = ({ path }: ScannedEntry) => isGitData(path) || apart.some((directory) => isWithin(directory, path));
  const tree = indexByPath(kept.filter(isOfGit));
  const isCaptured = (directory: string) => tree.has(relative(source, join(directory, 'HEAD')));
  // Innermost first, because a submodule's git directory lies inside that of its parent.
  for (const repository of repositories.toReversed()) {
    const { top, gitDirectory, commonDirectory } = repository;
    const pointer = relative(source, join(top, '.git'));
    const staysInPlace = gitDirectory === commonDirectory && isCaptured(gitDirectory);
    const placement = { source, gitDirectory: staysInPlace ? gitDirectory : join(top, '.git') };
    const path = relative(source, placement.gitDirectory);
    const files = takeDirectory(tree, path);
    if (!staysInPlace) {
      copyRepository(repository, files, isCaptured(commonDirectory));
      tree.set(path, madeEntry(repository, path));
    } else if (tree.get(pointer)?.type === 'file') {
      tree.set(pointer, madeEntry(repository, pointer, `gitdir: ${relative(top, gitDirectory)}\n`));
    }
    await standAlone(repository, files, placement);
    for (const entry of files.values()) {
      const placed = `${path}/${entry.path}`;
      tree.set(placed, { ...entry, path: placed });
    }
  }
  return [...kept.filter((entry) => !isOfGit(entry)), ...tree.values()].sort(byPath);
}

/** Leaves out what any repository knows of its linked worktrees, even a bare one that no `.git` leads to. */
function withoutUsersWorktrees(entries: ScannedEntry[]): ScannedEntry[] {
  const records = entries
    .filter(({ path }) => path.endsWith('/gitdir') && /(^|\/)worktrees\/[^/]+\/gitdir$/.test(path))
    .filter(({ location }) => isAbsolute(readPointer(location)) && existsSync(readPointer(location)))
    .map(({ path }) => parentOf(path));
  return entries.filter(({ path }) => !records.some((record) => isWithin(record, path)));
}

/** Removes what a git directory holds from the tree, and returns all of it that is not passing state. */
function takeDirectory(tree: Map<string, ScannedEntry>, directory: string): GitFiles {
  const files: GitFiles = new Map();
  const start = `${directory}/`;
  for (const entry of tree.values()) {
    if (entry.path.startsWith(start)) {
      const path = entry.path.slice(start.length);
      tree.delete(entry.path);
      if (!passingState.test(path)) {
        files.set(path, { ...entry, path });
      }
    }
  }
  return files;
}

/** A worktree inside the source borrows the objects of the captured repository, which saves storing them twice. */
function copyRepository(repository: Repository, files: GitFiles, canBorrow: boolean): void {
  const { top, gitDirectory, commonDirectory } = repository;
  const notShared = [ties, ofMainWorktree, ...(canBorrow ? [/^objects$/] : [])];
  add(files, gitDirectory === commonDirectory ? [] : scanGitDirectory(commonDirectory, notShared));
  add(files, scanGitDirectory(gitDirectory, [ties]));
  if (canBorrow) {
    const objects = relative(join(top, '.git/objects'), join(commonDirectory, 'objects'));
    make(repository, files, { 'objects/info/alternates': `${objects}\n` });
  }
}

async function standAlone(repository: Repository, files: GitFiles, placement: Placement): Promise<void> {
  const { gitDirectory, commonDirectory, settings } = repository;
  if ([...files.values()].some(isSharedPart)) {
    add(files, scanGitDirectory(gitDirectory, [ties]));
  }
  const alternates = files.get('objects/info/alternates');
  if (alternates && !alternates.content) {
    // A chain of commit graphs may rest on the lender's.
    remove(files, /^objects\/info\/(alternates|commit-graphs)(\/|$)/);
    add(files, borrowedObjects(commonDirectory));
  }
  if (!settings) {
    untieWithoutGit(repository, files, placement);
    return;
  }
  let standalone = await standaloneSettings(repository, placement);
  if (gitDirectory !== commonDirectory && settingOf(settings, 'extensions.refstorage') === 'reftable') {
    await replaceReftable(repository, files);
    standalone = standalone.filter(({ key }) => key !== 'extensions.refstorage');
  }
  const original = settings.filter(({ isLocal }) => isLocal);
  if (gitDirectory !== commonDirectory || !areSame(original, standalone)) {
    files.delete('config.worktree');
    make(repository, files, { config: configFile(standalone) });
  }
}

/** A linked worktree's refs lie in two stacks of tables, which can't be joined by copying files. */
async function replaceReftable(repository: Repository, files: GitFiles): Promise<void> {
  const branch = await repository.git.answer(['symbolic-ref', '--quiet', 'HEAD']);
  const head = branch ? `ref: ${branch}` : await repository.git.text(['rev-parse', 'HEAD']);
  remove(files, /^(reftable(\/|$)|refs\/)/);
  make(repository, files, { ...(await refFiles(repository)), HEAD: `${head}\n` });
}

/** Where git can't list the settings, the one through which a step's git would write the source is still cut. */
function untieWithoutGit(repository: Repository, files: GitFiles, placement: Placement): void {
  const wasCopied = placement.gitDirectory !== repository.gitDirectory;
  for (const entry of [files.get('config'), files.get('config.worktree')]) {
    const original = entry?.type === 'file' ? readFileSync(entry.location, 'latin1') : '';
    const config = original
      .replace(/^[ \t]*worktree[ \t]*=[ \t]*"?(.*)$/gim, (line, path) => (wasCopied || isAbsolute(path) ? '' : line))
      .replace(/^[ \t]*bare[ \t]*=[ \t]*true/gim, (line) => (wasCopied ? '' : line));
    if (entry && config !== original) {
      make(repository, files, { [entry.path]: Buffer.from(config, 'latin1') });
    }
  }
}

function areSame(left: Setting[], right: Setting[]): boolean {
  return configFile(left).equals(configFile(right));
}

function add(files: GitFiles, entries: ScannedEntry[]): void {
  for (const entry of entries) {
    files.set(entry.path, entry);
  }
}

function remove(files: GitFiles, pattern: RegExp): void {
  for (const path of [...files.keys()].filter((path) => pattern.test(path))) {
    files.delete(path);
  }
}

function make(repository: Repository, files: GitFiles, contents: Record<string, string | Buffer>): void {
  for (const [path, content] of Object.entries(contents)) {
    const directories = ancestorsOf(path).filter((directory) => !files.has(directory));
    add(files, [
      ...directories.map((directory) => madeEntry(repository, directory)),
      madeEntry(repository, path, content),
    ]);
  }
}
