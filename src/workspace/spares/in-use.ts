import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { isMac, macTool } from '../../base/platform.js';

/**
 * Whether a process works in a tree, or has one of its files open or mapped. One that hid from the sweep, or a person's
 * shell, would follow the tree into the next run's root. True too where that can't be found out.
 */
export function isInUse(top: string): boolean {
  const isInside = (text: string) => text.includes(`${top}/`) || text.split('\n').some((line) => line.endsWith(top));
  if (!isMac) {
    return readdirSync('/proc').some((name) => /^\d+$/.test(name) && isInside(pathsHeldBy(`/proc/${name}`)));
  }
  const options = { encoding: 'utf8', env: { LC_ALL: 'en_US.UTF-8' }, maxBuffer: 2 ** 28, timeout: 10_000 } as const;
  const { status, stdout } = spawnSync(macTool('lsof'), ['-nPw', '-Fn', '-u', `${process.getuid?.()}`], options);
  return status !== 0 || isInside(stdout);
}

/** A line for each. A process that has gone, or is another user's, holds nothing here. */
function pathsHeldBy(process: string): string {
  const descriptors = orNothing(() => readdirSync(`${process}/fd`)) ?? [];
  const links = ['cwd', ...descriptors.map((number) => `fd/${number}`)];
  const paths = links.map((link) => orNothing(() => readlinkSync(`${process}/${link}`)));
  return [...paths, orNothing(() => readFileSync(`${process}/maps`, 'utf8'))].join('\n');
}

function orNothing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
