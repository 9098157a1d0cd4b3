import { existsSync, readdirSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { shellQuote } from '../base/shell-words.js';
import type { Context } from './context.js';

const mostNamed = 4;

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
export async function noteWhatIsLeftOut(cli: Context, source: string, job_id: string | null): Promise<void> {
  const top = outerRepository(source);
  if (cli.json || top === undefined || job_id === null) {
    return;
  }
  // The run is accepted, so a note that can't be made must not end the command.
  try {
    const { binding } = await cli.query('jobs.inspect', { job_id });
    // A directory that the repository ignores, as one of dotfiles does most of a home, is no part of it.
    if (binding.workspace.git?.repositories[0]?.prefix) {
      cli.note(describeLeftOut(top, source));
    }
  } catch {}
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
