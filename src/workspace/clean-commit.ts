import { execFile } from 'node:child_process';
import { relative } from 'node:path';
import { promisify } from 'node:util';
import { messageOf, SalError } from '../base/errors.js';
import { isWithin } from './file-names.js';
import { asIgnoreRule, IgnoreRules } from './ignore-rules.js';

const changesShown = 5;

/** The commit that a directory holds. Refuses if it holds anything else that git doesn't ignore. */
export async function cleanCommitOf(source: string, state: string, exclude: string[]): Promise<string> {
  const commit = (await git(source, ['rev-parse', '--verify', 'HEAD^{commit}'])).trim();
  const changes = await uncommitted(source, state, exclude);
  if (changes.length > 0) {
    const paths = changes.slice(0, changesShown);
    const more = changes.length > changesShown ? ` and ${changes.length - changesShown} more` : '';
    throw new SalError(
      'invalid_input',
      `The git-branch connector needs a clean capture, and ${source} is dirty: ${paths.join(', ')}${more}.`,
      'Commit, stash or ignore the uncommitted changes.',
    );
  }
  return commit;
}

/** An untracked file that the capture leaves out doesn't count. */
async function uncommitted(source: string, state: string, exclude: string[]): Promise<string[]> {
  const prefix = (await git(source, ['rev-parse', '--show-prefix'])).slice(0, -1);
  const butState = isWithin(source, state) ? [`:(exclude,literal)${relative(source, state)}`] : [];
  const format = ['--porcelain', '-z', '--no-renames', '--untracked-files=all', '--ignore-submodules=none'];
  const lines = (await git(source, ['status', ...format, '--', '.', ...butState])).split('\0').slice(0, -1);
  const excluded = new IgnoreRules();
  excluded.add('', exclude.map(asIgnoreRule).join('\n'));
  const pathOf = (line: string) => line.slice('?? '.length + prefix.length).replace(/\/$/, '');
  const counts = (line: string) => !line.startsWith('??') || pathOf(line) === '' || !excluded.covers(pathOf(line));
  return lines.filter(counts).map(pathOf);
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
