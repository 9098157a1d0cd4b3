import { join, relative, resolve } from 'node:path';
import { ancestorsOf, parentOf } from '../file-names.js';
import { isGitData, readRules } from '../ignore-rules.js';
import type { ScannedEntry } from '../scan.js';
import type { GitFacts, RepositoryFacts } from './facts.js';
import { GitIgnored } from './git-ignored.js';
import { gitDirectoryOf, hasGitAbove, openRepository, type Repository } from './repository.js';
import { Git, unlessGitFails } from './run-git.js';
import { isEnabled, settingOf } from './settings.js';

/** The repository that a source is or lies in, those that it holds, and what git says of each. */
export class SourceRepositories {
  /** Undefined until a repository is found. */
  facts: GitFacts | undefined;
  readonly warnings: string[] = [];
  /** Each lists the tracked files of one repository, by their paths in the source. */
  readonly #listings = new Map<RepositoryFacts, () => Promise<string[]>>();
  readonly #byPath = new Map<string, Repository | undefined>();

  constructor(
    private readonly source: string,
    private readonly environment: Record<string, string>,
  ) {}

  /** Asks about the repository that the source is, or lies in. */
  async askOutermost(): Promise<void> {
    const own = await this.#open('');
    if (own && !own.settings) {
      const consequence = "so only the tree's own ignore rules hold";
      this.warnings.push(`git is not on the job's PATH or can't read ${this.source}, ${consequence}.`);
    }
    if (!own && hasGitAbove(this.source)) {
      await this.#askAbove();
    }
  }

  /** Asks about the repositories of a scan that are not known yet, and returns whether there were any. */
  async askNested(entries: ScannedEntry[]): Promise<boolean> {
    const fresh = topsIn(entries).filter((path) => !this.#byPath.has(path));
    for (const path of fresh) {
      await this.#open(path);
    }
    return fresh.length > 0;
  }

  /** Adds to the facts the tracked files among `paths`, and inside them. */
  async askTracked(paths: string[]): Promise<void> {
    const asked = new Set(paths);
    const isAsked = (path: string) => [...ancestorsOf(path), path].some((part) => asked.has(part));
    for (const [facts, list] of asked.size > 0 ? this.#listings : []) {
      const tracked = new Set([...(facts.tracked ?? []), ...(await list()).filter(isAsked)]);
      facts.tracked = tracked.size > 0 ? [...tracked] : undefined;
    }
  }

  /** The repositories whose `.git` a scan holds, each before those inside it. */
  within(entries: ScannedEntry[]): Repository[] {
    return topsIn(entries).flatMap((path) => this.#byPath.get(path) ?? []);
  }

  async #open(path: string): Promise<Repository | undefined> {
    const top = join(this.source, path);
    const gitDirectory = gitDirectoryOf(top);
    const repository = gitDirectory ? await openRepository(top, gitDirectory, this.environment) : undefined;
    this.#byPath.set(path, repository);
    if (repository) {
      this.#record(repository, await askFacts(repository, path, ''));
    }
    return repository;
  }

  async #askAbove(): Promise<void> {
    const places = ['rev-parse', '--show-toplevel', '--absolute-git-dir'];
    const [top, gitDirectory] = (await new Git(this.source, this.environment).answer(places))?.split('\n') ?? [];
    if (!top || !gitDirectory) {
      return;
    }
    const repository = await openRepository(top, gitDirectory, this.environment);
    const facts = await askFacts(repository, '', relative(top, this.source));
    // A directory that is ignored whole, as under a home directory's repository, is no part of that repository.
    if (facts.tracked?.length || !new GitIgnored({ repositories: [facts] }).has('', true)) {
      this.#record(repository, facts);
    }
  }

  #record(repository: Repository, { global_rules, ...facts }: RepositoryFacts): void {
    const { settings = [] } = repository;
    const isSha256 = facts.path === '' && settingOf(settings, 'extensions.objectformat') === 'sha256';
    this.facts ??= { global_rules, object_format: isSha256 ? 'sha256' : undefined, repositories: [] };
    const recorded = global_rules === this.facts.global_rules ? facts : { ...facts, global_rules };
    this.facts.repositories.push(recorded);
    this.#listings.set(recorded, async () =>
      (await listTracked(repository, facts.prefix ?? '')).map((file) => join(facts.path, file)),
    );
  }
}

function topsIn(entries: ScannedEntry[]): string[] {
  const pointers = entries.filter(({ path }) => path === '.git' || path.endsWith('/.git'));
  return pointers
    .map(({ path }) => parentOf(path))
    .filter((path) => !isGitData(path))
    .sort();
}

/** `path` is the repository's place in the source, and `below` the source's place in the repository. */
async function askFacts(repository: Repository, path: string, below: string): Promise<RepositoryFacts> {
  const { top, commonDirectory, settings = [] } = repository;
  const above = below === '' ? [] : ['', ...ancestorsOf(below)];
  const rulesAbove = above.map((directory) => [directory, rulesIn(join(top, directory, '.gitignore'))]);
  const tracked = await listTracked(repository, below, ['--ignored', '--exclude-standard']);
  return {
    path,
    ...(below !== '' && { prefix: `${below}/`, rules_above: Object.fromEntries(rulesAbove) }),
    global_rules: rulesIn(await globalRulesFile(repository)),
    local_rules: rulesIn(join(commonDirectory, 'info/exclude')) || undefined,
    ignore_case: isEnabled(settings, 'core.ignorecase') || undefined,
    tracked: tracked.length > 0 ? tracked.map((file) => join(path, file)) : undefined,
  };
}

async function listTracked({ git, settings }: Repository, below: string, filter: string[] = []): Promise<string[]> {
  const listing = ['ls-files', '-z', '--cached', ...filter];
  const inSource = new Git(join(git.directory, below), git.environment);
  return (settings && (await unlessGitFails(inSource.fields(listing)))) ?? [];
}

async function globalRulesFile({ git, top, settings = [] }: Repository): Promise<string> {
  if (settingOf(settings, 'core.excludesfile') !== undefined) {
    return resolve(top, (await git.answer(['config', '--type=path', 'core.excludesFile'])) ?? '');
  }
  return join(process.env.XDG_CONFIG_HOME || `${git.environment.HOME}/.config`, 'git/ignore');
}

/** Without comments and empty lines, which would only take room in a binding. */
function rulesIn(location: string): string {
  try {
    return readRules(location)
      .split(/\r?\n/)
      .filter((line) => /^[^#]/.test(line))
      .join('\n');
  } catch {
    // Git too goes on without a file that it can't read.
    return '';
  }
}
