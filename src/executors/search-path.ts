import { accessSync, constants, existsSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { realPath } from '../base/state-paths.js';
import { isWithin } from '../workspace/file-names.js';
import type { Launch } from './run-process.js';

type Targets = Record<string, string>;

/**
 * Where those entries of a PATH lead that go through a link. Some links, such as fnm's, last only as long as a shell.
 * An entry that has gone already keeps its `earlier` target.
 */
export function pathTargets(path = '', earlier: Targets = {}): Targets | undefined {
  const targetOf = (entry: string) => (!existsSync(entry) && earlier[entry]) || realPath(resolve(entry));
  const entries = path.split(':').filter(isAbsolute);
  const linked = entries.map((entry) => [entry, targetOf(entry)] as const).filter(([from, to]) => resolve(from) !== to);
  return linked.length > 0 ? Object.fromEntries(linked) : undefined;
}

/**
 * The PATH that a command gets. An entry inside the source means the same place in the root. A link is followed while
 * it lasts, because it may be meant to move, as Homebrew's are; once it has gone, its bound target stands in.
 */
export function searchPath(
  path: string,
  targets: Targets = {},
  copy?: { source: string; root: string; state: string },
): string {
  const place = (entry: string) => {
    const target = targets[entry] ?? resolve(entry);
    if (copy && isWithin(copy.source, target) && !isWithin(copy.state, target)) {
      return `${copy.root}${target.slice(copy.source.length)}`;
    }
    const isLink = Object.hasOwn(targets, entry);
    return isLink && ((copy && isWithin(copy.source, entry)) || !existsSync(entry)) ? target : entry;
  };
  return path
    .split(':')
    .map((entry) => (isAbsolute(entry) ? place(entry) : entry))
    .join(':');
}

/** Whether a launch names a program that is there to be started. */
export function canStart({ argv: [program = ''], cwd, env }: Launch): boolean {
  return findProgram(program, env.PATH ?? '', cwd) !== undefined;
}

export function findProgram(program: string, path: string, cwd: string): string | undefined {
  const directories = program.includes('/') ? ['.'] : path.split(':');
  return directories
    .map((directory) => resolve(cwd, directory, program))
    .find((candidate) => {
      try {
        accessSync(candidate, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}
