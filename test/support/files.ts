import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import {
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  writeFileSync,
} from 'node:fs';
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

/** The whole lines of a file that may not be there yet. */
export const linesOf = (path) => (existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1) : []);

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

/** Each entry of a tree, by path, as `find` and `shasum` would tell of it. */
export function describeTree(top, { times = false, under = '' } = {}) {
  const described = {};
  for (const name of readdirSync(Buffer.from(join(top, under), 'latin1'), 'latin1')) {
    const path = join(under, name);
    const location = Buffer.from(join(top, path), 'latin1');
    const stats = lstatSync(location);
    const content = stats.isFile() ? hash('sha256', readFileSync(location)) : '';
    const what = stats.isSymbolicLink()
      ? `-> ${readlinkSync(location, 'latin1')}`
      : `${stats.mode.toString(8)} ${content}`;
    described[path] = times ? `${what} ${Math.round(stats.mtimeMs / 1000)}` : what;
    Object.assign(described, stats.isDirectory() ? describeTree(top, { times, under: path }) : {});
  }
  return described;
}

/** A shell command that makes directories 3,000 deep, which is past PATH_MAX, with a file at the bottom. */
export const nestDeeply = `${JSON.stringify(process.execPath)} -e '
  for (let depth = 0; depth < 3000; depth += 100) {
    fs.mkdirSync("d/".repeat(100), { recursive: true });
    process.chdir("d/".repeat(100));
  }
  fs.writeFileSync("bottom", "x".repeat(100000));'`;
