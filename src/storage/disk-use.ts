import { spawnSync } from 'node:child_process';
import { lstatSync, readdirSync } from 'node:fs';
import { mountsIn } from './mounts.js';
import { childOf, longestSafePath } from './removal.js';

const blockBytes = 512;

/**
 * The space that a file or tree takes, as `du` counts it. What is mounted there, vanishes or can't be read counts as
 * nothing. With `mayBeMounted`, a disk that is mounted at `top` itself does count. The path `without` is passed over.
 */
export function diskUse(top: string, { mayBeMounted = false, without = '' } = {}): number {
  const mounts = [...mountsIn(top).filter((mount) => !mayBeMounted || String(mount) !== top), Buffer.from(without)];
  const linked = new Set<number>();
  const waiting: Buffer[] = [Buffer.from(top)];
  let bytes = 0;
  for (let path = waiting.pop(); path; path = waiting.pop()) {
    try {
      if (mounts.some((mount) => mount.equals(path))) {
        continue;
      }
      const stats = lstatSync(path);
      if (!stats.isDirectory()) {
        const isCounted = stats.nlink > 1 && linked.size === linked.add(stats.ino).size;
        bytes += isCounted ? 0 : stats.blocks * blockBytes;
      } else if (path.length > longestSafePath) {
        bytes += deepUse(String(path), mounts);
      } else {
        bytes += stats.blocks * blockBytes;
        for (const name of readdirSync(path, 'buffer')) {
          waiting.push(childOf(path, name));
        }
      }
    } catch {}
  }
  return bytes;
}

/** `du` can walk past PATH_MAX, which Node can't, but it would enter a bind mount. */
function deepUse(directory: string, mounts: Buffer[]): number {
  if (mounts.some((mount) => String(mount).startsWith(`${directory}/`))) {
    return 0;
  }
  const { stdout } = spawnSync('du', ['-skx', directory], { encoding: 'utf8', env: { PATH: '/usr/bin:/bin' } });
  return (Number.parseInt(stdout, 10) || 0) * 1024;
}
