import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { commitAll, git, writeTree } from '../support/files.ts';
import { startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';

beforeEach((context) => needs(context, 'git'));

const toBranch = (command, more = {}) => ({ connector: 'git-branch', steps: [{ command }], ...more });
const branchesOf = (source) => git(source, 'branch', '--format=%(refname:short)').split('\n');
const changesOn = (source, branch) => git(source, 'diff', '--no-renames', '--name-status', `${branch}^`, branch);

test('the result is committed on the captured commit, and the checkout is left alone', async () => {
  const host = await startHost();
  const files = { 'a.txt': 'a\n', 'gone.txt': 'x\n', 'dir/inner': 'i\n', '.gitignore': '*.log\n' };
  const source = commitAll(host.workspace({ ...files, '.gitattributes': '*.txt text\n' }));
  const captured = git(source, 'rev-parse', 'HEAD');
  const script = `printf 'b\\r\\n' > a.txt; rm -r gone.txt dir; echo d > dir; ln -s a.txt link; touch run.log
    mkdir -p new; echo '#!' > 'new/-a b'; chmod +x new/*
    git -c user.name=a -c user.email=a@example.invalid commit -qam 'Made in the root'; git tag of-the-root`;
  const job = await host.define(toBranch(script, { objective: 'Repair `it`' }), source);

  writeTree(source, { 'later.txt': '' });
  git(source, 'add', '-A');
  git(source, 'commit', '-qm', 'Later');
  writeTree(source, {
    'a.txt': 'unsaved work\n',
    '.git/hooks/reference-transaction': '#!/bin/sh\ntouch hooked\nexit 1\n',
  });
  chmodSync(join(source, '.git/hooks/reference-transaction'), 0o755);
  const index = readFileSync(join(source, '.git/index'));
  const { id } = (await host.client.mutate('jobs.run', { job_id: job.id, key: 'k', revision: 1 })).occurrence;
  const { occurrence } = await host.wait(id);

  const branch = `sal/${id}`;
  expect(occurrence).toMatchObject({ state: 'succeeded', message: expect.stringContaining(branch) });
  expect(git(source, 'log', '-1', '--format=%P %s', branch)).toBe(`${captured} Repair \`it\``);
  expect(changesOn(source, branch)).toBe('M\ta.txt\nA\tdir\nD\tdir/inner\nD\tgone.txt\nA\tlink\nA\tnew/-a b');
  expect(git(source, 'ls-tree', '-r', branch, 'link', 'new')).toMatch(/^120000 .*\n100755 /);
  expect(git(source, 'cat-file', '-s', `${branch}:a.txt`)).toBe('2');
  expect(readFileSync(join(source, '.git/index'))).toEqual(index);
  expect(git(source, 'status', '--porcelain', '--branch')).toBe('## main\n M a.txt');
  expect(git(source, 'tag')).toBe('');
});

test('a dirty capture or one with no commit is refused, and an empty diff makes no branch', async () => {
  const host = await startHost();
  await expect(host.submit(toBranch('true'))).rejects.toThrow('needs a git repository');
  const source = commitAll(host.workspace());
  expect(await host.run(toBranch('true'), source)).toMatchObject({ occurrence: { state: 'succeeded' }, effect: null });
  expect((await host.run(toBranch('chmod g+w a.txt'), source)).occurrence.state).toBe('succeeded');
  expect(branchesOf(source)).toEqual(['main']);

  writeTree(source, { 'untracked.txt': '' });
  const excluding = toBranch('true', { workspace: { exclude: ['untracked.txt'] } });
  expect((await host.run(excluding, source)).occurrence.state).toBe('succeeded');
  writeTree(source, { 'a.txt': 'edited\n' });
  const refusal = await host.json('run', '--cwd', source, '--connector', 'git-branch', '--', 'true');
  expect(refusal).toMatchObject({
    exitCode: 2,
    error: { message: expect.stringContaining('dirty: a.txt, untracked.txt') },
  });
});

test('a source may be a directory of a linked worktree, and a connector may name its prefix', async () => {
  const host = await startHost({
    settings: { connectors: { nightly: { builtin: 'git-branch', branchPrefix: 'bot/' } } },
  });
  const repository = commitAll(host.workspace({ 'app/a.txt': 'a\n', 'other.txt': '' }));
  const linked = host.path('linked');
  git(repository, 'worktree', 'add', '-q', '--detach', linked);
  const { occurrence } = await host.run(toBranch('echo b > a.txt', { connector: 'nightly' }), join(linked, 'app'));
  expect(changesOn(repository, `bot/${occurrence.id}`)).toBe('M\tapp/a.txt');
  expect(git(linked, 'status', '--porcelain')).toBe('');
});

test('one setting adjusts the shipped connector', async () => {
  const host = await startHost();
  await host.ok('config', 'set', 'connectors.git-branch.approval', 'true');
  const { occurrence } = await host.run(toBranch('echo b > a.txt'), commitAll(host.workspace()));
  expect(occurrence).toMatchObject({ state: 'waiting', reason: 'approval' });
});

test('after a crash, the branch itself settles the effect', async () => {
  const host = await startHost();
  const source = commitAll(host.workspace());
  host.crashAt('effect-unsettled');
  const { occurrence, effect } = await host.run(toBranch('echo b > a.txt'), source);
  expect([occurrence.state, effect.settled_by]).toEqual(['succeeded', 'lookup']);
  expect(branchesOf(source)).toEqual(['main', `sal/${occurrence.id}`]);
});

test('a change inside a submodule fails the run and makes no branch', async () => {
  const host = await startHost();
  const source = host.workspace({ 'a.txt': '', 'vendor/lib.txt': '' });
  commitAll(join(source, 'vendor'));
  commitAll(source);
  const { occurrence } = await host.run(toBranch('echo b > vendor/lib.txt'), source);
  expect(occurrence).toMatchObject({ state: 'failed', message: expect.stringContaining('is in a submodule') });
  expect(branchesOf(source)).toEqual(['main']);
});
