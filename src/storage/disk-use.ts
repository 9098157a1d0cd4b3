import { lstatSync, readdirSync } from 'node:fs';

const blockBytes = 512;

/** The space that a file or tree takes, as `du` counts it. What vanishes or can't be read counts as nothing. */
export function diskUse(path: string | Buffer, linked = new Set<number>()): number {
  let bytes = 0;
  try {
    const stats = lstatSync(path);
    if (!stats.isDirectory() && stats.nlink > 1 && linked.size === linked.add(stats.ino).size) {
      return 0;
    }
    bytes = stats.blocks * blockBytes;
    for (const name of stats.isDirectory() ? readdirSync(path, 'buffer') : []) {
      bytes += diskUse(Buffer.concat([Buffer.from(path), Buffer.from('/'), name]), linked);
    }
  } catch {}
  return bytes;
}
