import { statSync } from 'node:fs';
import { digestOf } from '../base/digest.js';
import { SalError } from '../base/errors.js';
import { formatCount } from '../base/quantities.js';
import type { FileContext } from './context.js';
import { exactMatcher, mayLeadToMatch, pathMatcher } from './path-patterns.js';
import { scanTree } from './scan.js';

const mostWatched = 50_000;
const passedOver = ['.git', 'node_modules'];

export interface WatchedFile {
  path: string;
  ctimeMs: number;
}

/** Whether a file matches one of the globs, or a directory may hold one that does. */
export function watchFilter(globs: string[]): (path: string, isDirectory: boolean) => boolean {
  const matches = pathMatcher(globs);
  const unnamed = passedOver.filter((name) => !globs.some((glob) => glob.split('/').includes(name)));
  const tests = globs.map(mayHoldMatch);
  return (path, isDirectory) =>
    !path.split('/').some((name) => unnamed.includes(name)) &&
    (matches(path) || (isDirectory && tests.some((mayHold) => mayHold(path))));
}

function mayHoldMatch(glob: string): (directory: string) => boolean {
  const names = glob.split('/');
  if (/\*\*|[{(][^})]*\//.test(glob)) {
    return mayLeadToMatch([glob]);
  }
  return exactMatcher(names.slice(1).map((_, index) => names.slice(0, index + 1).join('/')));
}

/** The files under a directory that match, and a digest that any change to them alters. */
export function listWatched({ paths }: FileContext, { directory, globs }: { directory: string; globs: string[] }) {
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory()) {
    throw new SalError('not_found', `The directory ${directory} no longer exists.`);
  }
  const isWatched = watchFilter(globs);
  let count = 0;
  const entries = scanTree(directory, {
    visit({ path, type, location }) {
      const isTaken = location !== paths.state && isWatched(path, type === 'directory');
      if (isTaken && ++count > mostWatched) {
        const message = `${globs.join(', ')} covers more than ${formatCount(mostWatched, 'file')} in ${directory}.`;
        throw new SalError('too_large', message, 'Watch less, such as src/**/*.ts in place of **/*.ts.');
      }
      return isTaken;
    },
  }).filter(({ type }) => type !== 'directory');
  const files: WatchedFile[] = entries.map(({ path, ctimeMs }) => ({ path, ctimeMs }));
  return {
    files,
    digest: digestOf(entries.map(({ path, size, mtime_ms, ctimeMs }) => [path, size, mtime_ms, ctimeMs])),
  };
}
