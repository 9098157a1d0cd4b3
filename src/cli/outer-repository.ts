import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { shellQuote } from '../base/shell-words.js';
import { realPath } from '../base/state-paths.js';
import type { Context } from './context.js';

const mostNamed = 4;
/** The exit code of `git check-ignore`. */
const notIgnored = 1;

/** The top of the repository that a directory lies in, unless it is that top itself. */
export function outerRepository(directory: string): string | undefined {
  for (let top = directory; ; top = dirname(top)) {
    if (existsSync(join(top, '.git'))) {
      return top === directory ? undefined : top;
    }
    if (top === '/') {
      return undefined;
    }
  }
}

/** Tells a person who works in a subdirectory of a repository what the copy lacks. */
export function noteWhatIsLeftOut(cli: Context, directory: string): void {
  const source = realPath(directory);
  const top = outerRepository(source);
  // A directory that the repository ignores, as one of dotfiles does most of a home, is no part of it.
  const asking = ['-c', 'core.fsmonitor=false', 'check-ignore', '--quiet', '--', source];
  if (top !== undefined && spawnSync('git', asking, { cwd: top, stdio: 'ignore' }).status === notIgnored) {
    cli.note(describeLeftOut(top, source));
  }
}

function describeLeftOut(top: string, source: string): string {
  const inner = relative(top, source);
  const others = readdirSync(top).filter((name) => !name.startsWith('.') && name !== inner.split('/')[0]);
  const named = ['.git', ...others.slice(0, mostNamed), ...(others.length > mostNamed ? ['…'] : [])];
  return (
    `[sal] Only ${inner}/ is copied. That leaves out the rest of the repository ${top}: ${named.join(', ')}. ` +
    `To copy it all, add --cwd ${shellQuote(top)}; commands then start there.`
  );
}
