import { lstatSync, symlinkSync } from 'node:fs';
import { codeOf } from '../../base/errors.js';
import { providePrivateDirectory, type StatePaths, shortName } from '../../base/state-paths.js';

/** Leaves a root's name and a virtualenv's interpreter within the 255 bytes of a `#!` line. */
const longestPlainState = 160;

/**
 * The name by which generated files and PATH reach a directory under the state directory. A `#!` line or a Makefile
 * can't hold a space, which the default state directory of a Mac has, so such a one is reached through a link.
 */
export function plainName({ state }: StatePaths, directory: string): string {
  return isPlain(state) ? directory : `${shortName(state)}.state${directory.slice(state.length)}`;
}

/** Makes that link if one is needed. It lies in /tmp, so a restart of the host may have removed it. */
export function providePlainNames(paths: StatePaths): void {
  const link = plainName(paths, paths.state);
  if (link === paths.state) {
    return;
  }
  providePrivateDirectory();
  try {
    symlinkSync(paths.state, link);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST' || !lstatSync(link).isSymbolicLink()) {
      throw error;
    }
  }
}

function isPlain(path: string): boolean {
  return /^[\w./+@-]+$/.test(path) && path.length <= longestPlainState;
}
