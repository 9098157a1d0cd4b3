import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { printableLines } from '../base/printable.js';

const followEveryMs = 500;

/** The last lines of the host log and, when following, each new one. The log is small enough to read whole. */
export async function* readHostLog(path: string, { lines, follow }: { lines: number; follow?: boolean }) {
  let seen = linesOf(path);
  const all = [...linesOf(`${path}.1`), ...seen];
  yield all.slice(Math.max(0, all.length - lines));
  while (follow) {
    await delay(followEveryMs);
    const present = linesOf(path);
    const isRotated = seen.length > 0 && present[0] !== seen[0];
    yield (isRotated ? [...linesOf(`${path}.1`), ...present] : present).slice(seen.length);
    seen = present;
  }
}

function linesOf(path: string): string[] {
  // A power cut leaves zeros where the last lines were.
  return existsSync(path)
    ? printableLines(readFileSync(path, 'utf8').replaceAll('\0', '')).split('\n').slice(0, -1)
    : [];
}
