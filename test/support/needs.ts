import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';

/** The release whose programs and stored state must keep working. */
export const releaseCommit = '8bb060d24aea59ff9becf55d6b6db8d8de15a3ed';

/**
 * Skips a test, with the reason, unless this machine has what it needs. In CI the test fails instead.
 * A need is `root`, `linux`, `a self-contained Node`, `the release's commit`, `Temporal's SDK`, or the name of a
 * program.
 */
export function needs(context, ...wanted) {
  const missing = wanted.filter((need) => !isMet(need));
  if (missing.length === 0) {
    return;
  }
  const reason = `needs ${missing.join(', ')}`;
  if (process.env.CI) {
    throw new Error(`This test ${reason}, and CI may not skip it.`);
  }
  context.skip(reason);
}

function isMet(need) {
  if (need === 'root') {
    return process.getuid() === 0;
  }
  if (need === 'linux') {
    return process.platform === 'linux';
  }
  if (need === 'a self-contained Node') {
    // Homebrew's, conda's and Debian's load libuv as a library of their own, and so can't be pinned.
    return !process.config.variables.node_shared_libuv;
  }
  if (need === "the release's commit") {
    return spawnSync('git', ['cat-file', '-e', `${releaseCommit}^{commit}`], { cwd: import.meta.dirname }).status === 0;
  }
  if (need === "Temporal's SDK") {
    return existsSync(new URL('../rigs/temporal/node_modules/@temporalio', import.meta.url));
  }
  const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
  return spawnSync('/bin/sh', ['-c', 'command -v "$1"', 'sh', need], { env }).status === 0;
}
