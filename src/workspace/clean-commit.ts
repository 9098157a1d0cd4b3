import { execFile } from 'node:child_process';
import { relative } from 'node:path';
import { promisify } from 'node:util';
import { messageOf, SalError } from '../base/errors.js';
import { isWithin } from './file-names.js';

const changesShown = 5;

/** The commit that a directory holds. Refuses if it holds anything else that git doesn't ignore. */
export async function cleanCommitOf(source: string, state: string): Promise<string> {
  const commit = (await git(source, ['rev-parse', '--verify', 'HEAD^{commit}'])).trim();
  const butState = isWithin(source, state) ? [`:(exclude,literal)${relative(source, state)}`] : [];
  const status = [
    'status',
    '--porcelain',
    '-z',
    '--no-renames',
    '--untracked-files=normal',
    '--ignore-submodules=none',
  ];
  const changes = (await git(source, [...status, '--', '.', ...butState])).split('\0').slice(0, -1);
  if (changes.length > 0) {
    const paths = changes.slice(0, changesShown).map((change) => change.slice(3));
    const more = changes.length > changesShown ? ` and ${changes.length - changesShown} more` : '';
    throw new SalError(
      'invalid_input',
      `The git-branch connector needs a clean capture, and ${source} is dirty: ${paths.join(', ')}${more}.`,
      'Commit, stash or ignore the uncommitted changes.',
    );
  }
  return commit;
}

async function git(source: string, args: string[]): Promise<string> {
  const { PATH, HOME, XDG_CONFIG_HOME } = process.env;
  const options = { cwd: source, env: { PATH, HOME, XDG_CONFIG_HOME }, timeout: 120_000, maxBuffer: 2 ** 26 };
  // Without the first option, `git status` would rewrite the source's index.
  const quietly = ['--no-optional-locks', '-c', 'core.fsmonitor=false'];
  try {
    return (await promisify(execFile)('git', [...quietly, ...args], options)).stdout;
  } catch (error) {
    const cause = (error as { stderr?: string }).stderr?.trim() || messageOf(error);
    throw new SalError(
      'invalid_input',
      `The git-branch connector needs a git repository with a commit at ${source}: ${cause}`,
    );
  }
}
