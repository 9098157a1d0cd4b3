import { isAbsolute, join, relative, resolve } from 'node:path';
import { realPath } from '../../base/state-paths.js';
import { isWithin } from '../file-names.js';
import { commonOf, gitDirectoryOf, type Repository } from './repository.js';
import { type ListedSetting, listSettings, partsOf, type Setting } from './settings.js';

/** Where the copy of a repository is to lie. */
export interface Placement {
  /** The directory that is copied. A path in it must come to mean the copy's. */
  source: string;
  /** Where the copy's git directory lies, as a path in `source`. */
  gitDirectory: string;
  /** A checkout lacks the source's untracked files. */
  isCheckout?: boolean;
}

/** Includes are replaced by what they hold, and a monitor would watch the source or outlive a step. */
const leftOut = /^(include\.path|includeif\..*|core\.fsmonitor)$/;
const ruleFiles = /^core\.(excludes|attributes)file$/;
const paths = /^(core\.hookspath|commit\.template|blame\.ignorerevsfile|gpg\.ssh\.allowedsignersfile)$/;
const commands = /^(filter\..*|diff\..*\.(command|textconv)|merge\..*\.driver|alias\..*)$/;
const urls = /^(remote\..*\.(url|pushurl)|submodule\..*\.url)$/;

/** The settings with which a copy of a repository behaves as the original does, and never reaches it. */
export async function standaloneSettings(repository: Repository, placement: Placement): Promise<Setting[]> {
  const all = repository.settings ?? [];
  const own = [...(await conditionalSettings(repository, all)), ...all.filter(({ isLocal }) => isLocal)];
  const toSource = new Set(own.filter((setting) => isRemoteToSelf(repository, setting)).map(subsectionOf));
  const usesSource = ({ key, value }: Setting) =>
    key.startsWith('remote.') && key !== 'remote.pushdefault'
      ? toSource.has(subsectionOf({ key }))
      : /^(branch\..*\.(push)?remote|remote\.pushdefault)$/.test(key) && toSource.has(value);
  return own
    .filter((setting) => !leftOut.test(setting.key) && !usesSource(setting))
    .flatMap(({ key, value }) => (value ? (relocated(repository, placement, key, value) ?? []) : { key, value }));
}

/** The user's settings that hold only where the repository lies, through `includeIf "gitdir:…"`. */
async function conditionalSettings({ git }: Repository, all: ListedSetting[]): Promise<Setting[]> {
  const ofUser = all.filter(({ isLocal }) => !isLocal);
  if (!ofUser.some(({ key }) => key.startsWith('includeif.gitdir'))) {
    return [];
  }
  const anywhere = new Set((await listSettings(git.with({ GIT_DIR: '/dev/null' }))).map(({ origin }) => origin));
  const keys = new Set<string>();
  // A later line with the same key comes along, so that it still overrides.
  return ofUser.filter(({ key, origin }) => (anywhere.has(origin) ? keys : keys.add(key)).has(key));
}

/** The setting for the copy, or undefined if the copy must not have it. */
function relocated(repository: Repository, placement: Placement, key: string, value: string): Setting | undefined {
  const { top, gitDirectory, commonDirectory } = repository;
  const pathFrom = (base: string, path = value) => pathInCopy(repository, placement, base, path);
  if (key === 'core.worktree') {
    const isImplied = placement.gitDirectory === join(top, '.git');
    return isImplied ? undefined : { key, value: relative(placement.gitDirectory, top) };
  }
  if (key === 'core.bare' && (placement.isCheckout || placement.gitDirectory !== gitDirectory)) {
    return { key, value: 'false' };
  }
  if (key === 'lfs.storage') {
    const store = placeInCopy(repository, placement, resolve(commonDirectory, value));
    const path = store ? relative(placement.gitDirectory, store) : resolve(commonDirectory, value);
    return placement.isCheckout ? undefined : { key, value: path };
  }
  if (key.startsWith('url.')) {
    const base = localPathOf(subsectionOf({ key }) ?? '');
    const leadsToSource = base && isAbsolute(base) && placeInCopy(repository, placement, resolve(base)) !== undefined;
    return leadsToSource ? undefined : { key, value };
  }
  if (ruleFiles.test(key)) {
    return { key, value: placement.isCheckout && !value.startsWith('~') ? resolve(top, value) : pathFrom(top) };
  }
  if (paths.test(key)) {
    return { key, value: pathFrom(top) };
  }
  if (urls.test(key)) {
    const path = localPathOf(rewrittenUrl(repository, value, 'insteadof'));
    return { key, value: path === undefined || pathFrom(top, path) === path ? value : pathFrom(top, path) };
  }
  // Git starts these commands at the top of the work tree.
  const ofSource = `${relative(top, placement.source) || '.'}/`;
  const command = () =>
    value.split(/(?<=^|[\s"'=!])(?=\/)/).map((word) => swapStart(word, `${placement.source}/`, ofSource));
  return { key, value: commands.test(key) ? command().join('') : value };
}

function swapStart(text: string, start: string, replacement: string): string {
  return text.startsWith(start) ? replacement + text.slice(start.length) : text;
}

/** A path into the source becomes relative, and a relative path out of it becomes absolute. */
function pathInCopy(repository: Repository, placement: Placement, base: string, path: string): string {
  const named = absolutePath(repository, base, path);
  const place = placeInCopy(repository, placement, named);
  if (place === undefined) {
    return isAbsolute(path) || /^(~|%\(|:\()/.test(path) ? path : named;
  }
  return place === resolve(base, path) && !isAbsolute(path) ? path : relative(base, place) || '.';
}

/** What stands for a path in the copy, as a path in the source. Undefined if it is not copied. */
function placeInCopy({ commonDirectory }: Repository, placement: Placement, named: string): string | undefined {
  const path = isWithin(placement.source, named) ? named : realPath(named);
  if (isWithin(commonDirectory, path)) {
    return join(placement.gitDirectory, relative(commonDirectory, path));
  }
  return isWithin(placement.source, path) ? path : undefined;
}

function absolutePath({ git }: Repository, base: string, path: string): string {
  return resolve(base, swapStart(path, '~/', `${git.environment.HOME}/`));
}

/** Whether it is the URL of a remote that is this very repository, by any of its work trees. */
function isRemoteToSelf(repository: Repository, { key, value }: Setting): boolean {
  if (!value || !/^remote\..*\.(push)?url$/.test(key)) {
    return false;
  }
  return ['insteadof', 'pushinsteadof'].some((rule) => {
    const path = localPathOf(rewrittenUrl(repository, value, rule));
    const place = path && realPath(absolutePath(repository, repository.top, path));
    return place && commonOf(gitDirectoryOf(place) ?? place) === repository.commonDirectory;
  });
}

/** As in git, the longest prefix that matches is replaced. */
function rewrittenUrl({ settings = [] }: Repository, url: string, rule: string): string {
  const [longest] = settings
    .filter(({ key, value }) => key.startsWith('url.') && partsOf(key).name === rule && url.startsWith(value ?? ''))
    .sort((left, right) => (right.value?.length ?? 0) - (left.value?.length ?? 0));
  return longest ? swapStart(url, longest.value ?? '', subsectionOf(longest) ?? '') : url;
}

/** Git takes a URL for a path unless it has a colon before its first slash. */
function localPathOf(url: string): string | undefined {
  return url.startsWith('file:///') ? url.slice('file://'.length) : /^[^/]*:/.test(url) ? undefined : url;
}

function subsectionOf({ key }: Setting): string | undefined {
  return partsOf(key).subsection;
}
