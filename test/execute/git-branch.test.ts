import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { commitAll, git, writeTree } from '../support/files.ts';
import { configure, runIn, writeScript } from '../support/git.ts';
import { createHost, startHost } from '../support/host.ts';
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

test("git and git-lfs are those of the job's PATH, and a checkout has the LFS content that is stored", async (context) => {
  needs(context, 'git-lfs');
  const host = createHost();
  const bin = writeTree(host.path('bin'), {});
  for (const program of ['sh', 'ps']) {
    symlinkSync(execFileSync('sh', ['-c', `command -v ${program}`], { encoding: 'utf8' }).trim(), join(bin, program));
  }
  await host.ok('daemon', 'start', { env: { PATH: bin } });
  const source = commitAll(host.workspace());
  git(source, 'lfs', 'install', '--local');
  git(source, 'lfs', 'track', '*.big');
  commitAll(writeTree(source, { 'a.big': 'stored\n', 'lost.big': 'lost\n' }));
  const options = { environment: { PATH: process.env.PATH }, plan: { connector: 'git-branch' } };
  const script = 'git status --short; cat a.big; echo changed > a.big';

  for (const mode of ['frozen', 'git:HEAD']) {
    const { output, occurrence, warnings } = await runIn(host, source, script, { ...options, source: mode });
    expect([output, warnings]).toEqual(['stored\n', []]);
    expect(git(source, 'cat-file', 'blob', `sal/${occurrence.id}:a.big`)).toMatch(/^version .*git-lfs/);
    expect(git(source, 'cat-file', '--filters', `sal/${occurrence.id}:a.big`)).toBe('changed');
  }
  const [, id] = /sha256:(\w+)/.exec(git(source, 'cat-file', 'blob', 'HEAD:lost.big'));
  rmSync(join(source, '.git/lfs/objects', id.slice(0, 2), id.slice(2, 4), id));
  expect(await runIn(host, source, 'cat a.big lost.big', { ...options, source: 'git:HEAD' })).toMatchObject({
    output: expect.stringMatching(/^stored\nversion /),
    warnings: [expect.stringContaining('LFS content of 1 file, such as lost.big')],
  });
});

test('a filter that is a script of the repository cleans what is committed', async () => {
  const host = await startHost();
  const source = host.workspace({ '.gitattributes': '*.up filter=shout\n' });
  writeScript(source, 'shout', 'tr a-z A-Z');
  configure(commitAll(source), { 'filter.shout.clean': './shout' });
  const { occurrence } = await host.run(toBranch('echo quiet > a.up'), source);
  expect(git(source, 'show', `sal/${occurrence.id}:a.up`)).toBe('QUIET');
});

test('where commits are signed, an unsigned one is announced, and `sign` signs it or fails', async (context) => {
  needs(context, 'ssh-keygen');
  const connectors = { signed: { builtin: 'git-branch', sign: true }, plain: { builtin: 'git-branch', sign: false } };
  const host = await startHost({ settings: { connectors } });
  const source = commitAll(host.workspace());
  const key = host.path('key');
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
  const signers = host.file(`* ${readFileSync(`${key}.pub`)}`);
  configure(source, { 'commit.gpgsign': 'true', 'gpg.format': 'ssh', 'user.signingkey': key });
  configure(source, { 'gpg.ssh.allowedSignersFile': signers });
  const publish = async (connector, mode) => {
    const { occurrence, warnings } = await runIn(host, source, 'echo b > a.txt', { plan: { connector }, source: mode });
    return [git(source, 'log', '-1', '--format=%G?', `sal/${occurrence.id}`), ...warnings];
  };

  const announced = ['N', expect.stringContaining('sal config set connectors.git-branch.sign true')];
  expect([await publish('git-branch'), await publish('git-branch', 'git:HEAD')]).toEqual([announced, announced]);
  expect([await publish('plain'), await publish('signed')]).toEqual([['N'], ['G']]);
  rmSync(key);
  const { occurrence } = await host.run(toBranch('echo b > a.txt', { connector: 'signed' }), source);
  expect(occurrence).toMatchObject({ state: 'failed', reason: 'not_published' });
});
