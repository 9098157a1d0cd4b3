import { copyFileSync, existsSync, mkdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { formatCount } from '../../base/quantities.js';
import { removeFile } from '../../storage/removal.js';
import { bytesOf } from '../file-names.js';
import { type Repository, readPointer } from './repository.js';
import type { Git } from './run-git.js';
import { settingOf } from './settings.js';

/** Replaces the LFS pointers of a checkout with what the original has stored, and warns of those that it has not. */
export async function fillFromLfs(git: Git, original: Repository, files: { path: string }[]): Promise<string[]> {
  const { top, commonDirectory, settings = [] } = original;
  const isSetUp = settings.some(({ key }) => key.startsWith('filter.lfs.'));
  const inLfs = new Set(isSetUp ? await git.fields(['ls-files', '-z', '--', ':(attr:filter=lfs)']) : []);
  const store = resolve(commonDirectory, settingOf(settings, 'lfs.storage') ?? 'lfs');
  const ownStore = join(git.directory, '.git/lfs');
  const missing: string[] = [];
  const stored: string[] = [];
  for (const { path } of files.filter(({ path }) => inLfs.has(path))) {
    const id = /^version .*\n(?:ext-.*\n)*oid sha256:(\w{64})\n/.exec(readPointer(join(git.directory, path)))?.[1];
    const object = id && join('objects', id.slice(0, 2), id.slice(2, 4), id);
    if (object && copyIfPresent(join(store, object), join(ownStore, object))) {
      removeFile(join(git.directory, path));
      stored.push(`${path}\0`);
    } else if (object) {
      missing.push(path);
    }
  }
  if (stored.length > 0) {
    await git.with({}, [`lfs.storage=${ownStore}`]).text(['checkout-index', '-z', '--stdin'], bytesOf(stored.join('')));
  }
  const lack = `${top} lacks the LFS content of ${formatCount(missing.length, 'file')}, such as ${missing[0]}`;
  return missing.length > 0 ? [`${lack}, so the run gets pointers. \`git lfs fetch\` fetches it.`] : [];
}

function copyIfPresent(from: string, to: string): boolean {
  if (!existsSync(from)) {
    return false;
  }
  mkdirSync(dirname(to), { recursive: true });
  copyFileSync(from, to);
  return true;
}
