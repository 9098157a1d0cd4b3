import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { expandHome, realPath } from '../base/state-paths.js';

/** What an executor profile says about a sandbox. */
export interface SandboxRules {
  network?: boolean;
  readable?: string[];
  writable?: string[];
}

export interface Confinement {
  /** The directory that the work may change. */
  root: string;
  /** Hidden besides the home directory: the state directory, the socket's directory and the source. */
  hidden: string[];
  /** Other paths at which the root appears, for files that name the source or a link to the root. */
  mirrors?: string[];
}

/** For a missing program a sandbox has an exit code of its own, which a `when` could take for "skip". The shell has 127. */
export function throughShell(argv: string[]): string[] {
  return ['/bin/sh', '-c', 'exec "$@"', 'sal', ...argv];
}

export function listedPaths({ readable = [], writable = [] }: SandboxRules): string[] {
  return [...readable, ...writable].map((path) => resolve(expandHome(path)));
}

/** Those of some paths that there is a point in hiding. */
export function present(paths: string[]): string[] {
  return paths.filter((path) => existsSync(path) && realPath(path) !== '/');
}
