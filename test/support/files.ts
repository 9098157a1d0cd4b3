import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { removeTree } from '../../dist/storage/durable.js';

export const projectRoot = join(import.meta.dirname, '..', '..');

/** A directory that is removed when the test ends. */
export function scratchDirectory() {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'sal-test-')));
  onTestFinished(() => removeTree(directory));
  return directory;
}

/** Writes `{path: content}` under a directory, and returns the directory. */
export function writeTree(directory, files) {
  mkdirSync(directory, { recursive: true });
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), content);
  }
  return directory;
}

export const gitEnvironment = {
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_SYSTEM: '/dev/null',
  GIT_AUTHOR_NAME: 'test',
  GIT_AUTHOR_EMAIL: 'test@example.invalid',
  GIT_COMMITTER_NAME: 'test',
  GIT_COMMITTER_EMAIL: 'test@example.invalid',
};

export function git(cwd, ...args) {
  const env = { PATH: process.env.PATH, ...gitEnvironment };
  return execFileSync('git', args, { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim();
}

/** Makes a directory a repository with all its files in one commit. */
export function commitAll(directory) {
  git(directory, 'init', '-q', '-b', 'main');
  git(directory, 'add', '-A');
  git(directory, 'commit', '-q', '-m', 'Begin');
  return directory;
}
