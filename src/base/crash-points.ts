import { existsSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const armedIn = process.env.SAL_CRASH_POINTS;

/** Lets a test kill the real daemon at an exact place: once, if a file `name` is in the SAL_CRASH_POINTS directory. */
export function crashPoint(name: string): void {
  if (armedIn && existsSync(join(armedIn, name))) {
    unlinkSync(join(armedIn, name));
    process.kill(process.pid, 'SIGKILL');
  }
}
