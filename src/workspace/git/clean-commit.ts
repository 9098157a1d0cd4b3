import { relative } from 'node:path';
import { messageOf, SalError } from '../../base/errors.js';
import { firstFew } from '../../base/shortened.js';
import { isWithin } from '../file-names.js';
import { asIgnoreRules, IgnoreRules } from '../ignore-rules.js';
import { Git } from './run-git.js';

const changesShown = 5;

/** The commit that a directory holds. Refuses if it holds anything else that git doesn't ignore. */
export async function cleanCommitOf(source: string, environment: NodeJS.ProcessEnv, state: string, exclude: string[]) {
  const git = new Git(source, environment);
  const refuse = (error: unknown): never => {
    const need = `The git-branch connector needs a git repository with a commit at ${source}`;
    throw new SalError('invalid_input', `${need}: ${messageOf(error)}`);
  };
  const commit = await git.text(['rev-parse', '--verify', 'HEAD^{commit}']).catch(refuse);
  const changes = await uncommitted(git, state, exclude).catch(refuse);
  if (changes.length > 0) {
    throw new SalError(
      'invalid_input',
      `The git-branch connector needs a clean capture, and ${source} is dirty: ${firstFew(changes, changesShown)}.`,
      'Commit, stash or ignore the uncommitted changes.',
    );
  }
  return commit;
}

/** An untracked file that the capture leaves out doesn't count. */
async function uncommitted(git: Git, state: string, exclude: string[]): Promise<string[]> {
  const source = git.directory;
  const prefix = await git.text(['rev-parse', '--show-prefix']);
  const butState = isWithin(source, state) ? [`:(exclude,literal)${relative(source, state)}`] : [];
  const format = ['--porcelain', '-z', '--no-renames', '--untracked-files=all', '--ignore-submodules=none'];
  const lines = await git.fields(['status', ...format, '--', '.', ...butState]);
  const excluded = new IgnoreRules();
  excluded.add('', asIgnoreRules(exclude));
  const pathOf = (line: string) => line.slice('?? '.length + prefix.length).replace(/\/$/, '');
  const counts = (line: string) => !line.startsWith('??') || pathOf(line) === '' || !excluded.covers(pathOf(line));
  return lines.filter(counts).map(pathOf);
}

/** Whether the user's own commits there are signed. */
export async function signsCommits(source: string, environment: NodeJS.ProcessEnv): Promise<boolean> {
  return (await new Git(source, environment).answer(['config', '--type=bool', 'commit.gpgsign'])) === 'true';
}
