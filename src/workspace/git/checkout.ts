import * as fs from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { messageOf, SalError } from '../../base/errors.js';
import { removeFile } from '../../storage/removal.js';
import { bytesOf, isWithin, onDisk } from '../file-names.js';
import { fillFromLfs } from './lfs.js';
import { gitDirectoryOf, openRepository, type Repository } from './repository.js';
import { ofMainWorktree, refFiles, scanGitDirectory } from './repository-files.js';
import { Git, unlessGitFails } from './run-git.js';
import { configFile, partsOf, type Setting } from './settings.js';
import { standaloneSettings } from './standalone-settings.js';

export interface CheckoutRequest {
  /** Anywhere in a repository. */
  directory: string;
  ref: string;
  /** A path that doesn't exist yet. */
  destination: string;
  environment: Record<string, string>;
}

/** The rest of a git directory is copied: hooks, `info`, `shallow`, the keys of filters. */
const notCopied = /^(config(\.worktree)?|objects|refs|packed-refs|reftable|logs|lfs|modules|info\/refs)$/;
const passingRefs = /^refs\/(stash$|bisect\/|worktree\/|rewritten\/|prefetch\/)/;
const plainIndex = ['index.sparse=false', 'core.splitIndex=false', 'core.untrackedCache=false'];

/**
 * Checks out a commit beside a repository's settings, hooks and refs, from the objects that it has. Returns the place
 * in the checkout that corresponds to the directory. The checkout only borrows its objects: a capture copies them in.
 */
export async function checkOut({ directory, ref, destination, environment }: CheckoutRequest) {
  try {
    const { repository, commit, below } = await locate(new Git(directory, environment), ref);
    const checkout = new Checkout({ source: repository.top, destination, below }, environment);
    await checkout.add(repository, commit);
    if (!fs.existsSync(join(destination, below))) {
      throw new Error(`that commit has no directory ${below}.`);
    }
    return { source: join(destination, below), commit, warnings: checkout.warnings };
  } catch (error) {
    const cause = messageOf(error).replaceAll(destination, 'the checkout');
    const hint = error instanceof SalError ? error.hint : undefined;
    throw new SalError('invalid_input', `Can't check out ${ref} of ${directory}: ${cause}`, hint);
  }
}

async function locate(git: Git, ref: string) {
  try {
    const commit = await git.text(['rev-parse', '--verify', `${ref}^{commit}`]);
    const gitDirectory = await git.text(['rev-parse', '--absolute-git-dir']);
    const workTree = await git.answer(['rev-parse', '--show-toplevel']);
    const below = (await git.text(['rev-parse', '--show-prefix'])).replace(/\/$/, '');
    return { repository: await openRepository(workTree || gitDirectory, gitDirectory, git.environment), commit, below };
  } catch (error) {
    const hint = 'The directory must be in a git repository, and the ref must name a commit.';
    throw new SalError('invalid_input', messageOf(error), hint);
  }
}

class Checkout {
  readonly warnings: string[] = [];

  constructor(
    private readonly places: { source: string; destination: string; below: string },
    private readonly environment: Record<string, string>,
  ) {}

  /** Checks out a repository of the source, and its submodules. */
  async add(repository: Repository, commit: string): Promise<void> {
    const { source, destination } = this.places;
    const path = relative(source, repository.top);
    const git = new Git(join(destination, path), this.environment, plainIndex);
    await this.#writeGitDirectory(repository, commit, join(git.directory, '.git'));
    await writeWorkTree(git, repository);
    const index = (await git.fields(['ls-files', '-z', '-t', '--stage'])).map(indexEntryOf);
    const present = index.filter((entry) => !entry.isSparse && this.#isWanted(join(path, entry.path)));
    this.warnings.push(...(await fillFromLfs(git, repository, present)));
    await resetIndex(git, index);
    for (const link of present.filter(({ mode }) => mode === '160000')) {
      await this.#addSubmodule(git, repository, link);
    }
  }

  #isWanted(path: string): boolean {
    const { below } = this.places;
    return below === '' || isWithin(below, path) || isWithin(path, below);
  }

  async #writeGitDirectory(repository: Repository, commit: string, directory: string): Promise<void> {
    const { top, gitDirectory, commonDirectory } = repository;
    const placement = { source: this.places.source, gitDirectory: join(top, '.git'), isCheckout: true };
    const settings = await this.#withUsableFilters(repository, commit, await standaloneSettings(repository, placement));
    const sparse = join(gitDirectory, 'info/sparse-checkout');
    const files = {
      ...(await refFiles(repository, passingRefs)),
      HEAD: `${commit}\n`,
      config: configFile(settings.filter(({ key }) => key !== 'extensions.refstorage')),
      'objects/info/alternates': `${join(commonDirectory, 'objects')}\n`,
      ...(fs.existsSync(sparse) && { 'info/sparse-checkout': fs.readFileSync(sparse) }),
    };
    fs.mkdirSync(join(directory, 'refs/heads'), { recursive: true });
    this.#copyRest(commonDirectory, directory);
    for (const [path, content] of Object.entries(files)) {
      fs.mkdirSync(onDisk(dirname(join(directory, path))), { recursive: true });
      fs.writeFileSync(onDisk(join(directory, path)), typeof content === 'string' ? bytesOf(content) : content);
    }
  }

  /** A filter whose program is an untracked file, as in a virtualenv, would make every `git status` fail. */
  async #withUsableFilters({ git, top }: Repository, commit: string, settings: Setting[]): Promise<Setting[]> {
    const filterOf = (key: string) => (key.startsWith('filter.') ? partsOf(key).subsection : undefined);
    const unusable = new Set<string | undefined>();
    for (const { key, value = '' } of settings.filter(({ key }) => filterOf(key))) {
      const path = /(?:^|[\s"'])\.\/([^\s"';&|]+)/.exec(value)?.[1];
      const isToCheck = path && !unusable.has(filterOf(key)) && fs.existsSync(join(top, path));
      if (isToCheck && !(await git.answer(['ls-tree', commit, '--', path]))) {
        unusable.add(filterOf(key));
        const cause = `it runs ${join(top, path)}, which the commit doesn't hold`;
        this.warnings.push(
          `The checkout lacks the git filter ${filterOf(key)}: ${cause}. Commit that, or install it elsewhere.`,
        );
      }
    }
    return settings.filter(({ key }) => !unusable.has(filterOf(key)));
  }

  #copyRest(from: string, to: string): void {
    const { source, destination } = this.places;
    for (const { path, type, location, target } of scanGitDirectory(from, [notCopied, ofMainWorktree])) {
      const copy = join(to, path);
      if (target !== undefined) {
        // A hook is often a link to a script of the work tree, and then means the checkout's.
        const named = resolve(dirname(location), target);
        const inCheckout = relative(dirname(copy), join(destination, relative(source, named)));
        fs.symlinkSync(onDisk(isWithin(source, named) ? inCheckout : named), onDisk(copy));
      } else if (type === 'directory') {
        fs.mkdirSync(onDisk(copy));
      } else {
        fs.copyFileSync(onDisk(location), onDisk(copy));
      }
    }
  }

  async #addSubmodule(git: Git, parent: Repository, { path, object }: IndexEntry): Promise<void> {
    const top = join(parent.top, path);
    const name = await submoduleName(git, path);
    const stores = [parent.gitDirectory, parent.commonDirectory].map((directory) => join(directory, 'modules', name));
    for (const place of new Set([gitDirectoryOf(top), ...stores])) {
      const repository = place && fs.existsSync(place) && (await openRepository(top, place, this.environment));
      if (repository && (await repository.git.answer(['cat-file', '-e', `${object}^{commit}`])) !== undefined) {
        return this.add(repository, object);
      }
    }
    const lack = `its commit ${object.slice(0, 12)} is not on this host`;
    const remedy = '`git submodule update --init --recursive` fetches it';
    this.warnings.push(`The submodule ${relative(this.places.source, top)} is left empty: ${lack}. ${remedy}.`);
  }
}

type IndexEntry = ReturnType<typeof indexEntryOf>;

function indexEntryOf(line: string) {
  const [tag, mode, object = ''] = line.split(' ', 3);
  return { isSparse: tag === 'S', mode, object, path: line.slice(line.indexOf('\t') + 1) };
}

async function writeWorkTree(git: Git, { top }: Repository): Promise<void> {
  try {
    // LFS would download what it lacks.
    await git
      .with({ GIT_LFS_SKIP_SMUDGE: '1' })
      .text(['read-tree', '--reset', '-u', '--no-recurse-submodules', 'HEAD']);
  } catch (error) {
    const objects = await git.answer(['rev-list', '--objects', '--no-walk', '--missing=print', 'HEAD']);
    if (!/^\?/m.test(objects ?? '')) {
      throw error;
    }
    const message = `some of that commit's objects are missing from ${top}, as in a partial clone, and nothing is fetched.`;
    throw new SalError('invalid_input', message, 'Check the commit out there once, which fetches them.');
  }
}

/** An index without file times is the same for every checkout of a commit, so that they share one artifact. */
async function resetIndex(git: Git, index: IndexEntry[]): Promise<void> {
  removeFile(join(git.directory, '.git/index'));
  await git.text(['read-tree', '--no-recurse-submodules', 'HEAD']);
  const sparse = index.filter(({ isSparse }) => isSparse).map(({ path }) => `${path}\0`);
  if (sparse.length > 0) {
    await git.text(['update-index', '--skip-worktree', '-z', '--stdin'], bytesOf(sparse.join('')));
  }
}

/** The name under which git keeps a submodule's repository. It is the path, unless the submodule was moved or named. */
async function submoduleName(git: Git, path: string): Promise<string> {
  const paths = git.fields(['config', '-z', '--blob', 'HEAD:.gitmodules', '--get-regexp', '^submodule\\..*\\.path$']);
  const line = (await unlessGitFails(paths))?.find((line) => line.endsWith(`.path\n${path}`));
  const name = line?.slice('submodule.'.length, -`.path\n${path}`.length) ?? path;
  return name.split('/').includes('..') ? path : name;
}
