import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readSteadily } from '../../dist/workspace/read-steadily.js';
import { scanEntry } from '../../dist/workspace/scan.js';
import { commitAll, describeTree, git, gitEnvironment, scratchDirectory, writeTree } from '../support/files.ts';
import { startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';
import { exported, packsOf, spoil } from '../support/store.ts';

/** A failed run keeps its root. */
const keepRoot = { steps: [{ command: 'false' }] };

async function capture(host, source, plan = keepRoot) {
  const { occurrence, job, warnings } = await host.client.mutate('jobs.submit', { cwd: source, plan });
  const stopped = (await host.wait(occurrence.id)).occurrence;
  const digest = (await host.client.query('jobs.inspect', { job_id: job.id })).binding.workspace.tree_digest;
  return { occurrence: stopped, root: occurrence.root, warnings, digest };
}

function awkwardTree(top) {
  const deep = Array.from({ length: 6 }, (_, level) => `${level}`.repeat(60)).join('/');
  writeTree(top, {
    [`${deep}/${'n'.repeat(200)}`]: 'deep',
    [`${'é'.repeat(60)}/résumé 日本語.txt`]: 'accents',
    'two\nlines\t"and\\more': 'newline',
    '-rf': '',
    'locked/inside': 'read-only',
    'bin/tool': '#!/bin/sh\n',
    'large.bin': Buffer.alloc(5_000_001, 'large'),
  });
  fs.mkdirSync(join(top, 'empty'));
  fs.symlinkSync('nowhere', join(top, 'dangling'));
  fs.symlinkSync(`${deep}/${'n'.repeat(200)}`, join(top, 'long-link'));
  for (const [path, mode] of [
    ['bin/tool', 0o777],
    ['locked/inside', 0o400],
    ['locked', 0o555],
  ]) {
    fs.chmodSync(join(top, path), mode);
  }
  for (const path of ['empty', 'bin/tool', 'locked', 'dangling']) {
    fs.lutimesSync(join(top, path), 1e9, 1e9);
  }
  return top;
}

test('the root equals the source, and plain tar opens the exported artifact to the same tree', async () => {
  const host = await startHost();
  const source = awkwardTree(host.path('source'));
  const { occurrence, root, digest } = await capture(host, source);
  expect(describeTree(root, { times: true })).toEqual(describeTree(source, { times: true }));
  expect(fs.statSync(root).mode & 0o777).toBe(0o700);
  expect(occurrence.result.changed).toBe(0);

  expect(describeTree(exported(host, digest))).toEqual(describeTree(source));
  const members = packsOf(host.state).flatMap((pack) => execFileSync('tar', ['-tf', pack]).toString().split('\n'));
  expect(members).toContain(describeTree(source)['bin/tool'].split(' ')[1]);
});

test('names that are not UTF-8 keep their bytes', async (context) => {
  needs(context, 'linux');
  const host = await startHost();
  const source = host.workspace();
  fs.mkdirSync(Buffer.from(`${source}/caf\xe9`, 'latin1'));
  fs.writeFileSync(Buffer.from(`${source}/caf\xe9/\xff`, 'latin1'), 'bytes');
  expect(describeTree((await capture(host, source)).root)).toEqual(describeTree(source));
});

test('many hard links are all captured, and sockets and FIFOs are left out and reported', async () => {
  const host = await startHost();
  const source = host.workspace({ 'store/file': 'shared' });
  for (let index = 0; index < 500; index++) {
    fs.linkSync(join(source, 'store/file'), join(source, `link-${index}`));
  }
  const expected = describeTree(source);
  execFileSync('mkfifo', [join(source, 'pipe')]);
  const server = createServer().listen(join(source, 's'));
  onTestFinished(() => server.close());
  await once(server, 'listening');
  const { root, warnings } = await capture(host, source);
  expect(describeTree(root)).toEqual(expected);
  expect(warnings.map((warning) => warning.split(' ')[0]).sort()).toEqual(['pipe', 's']);
});

test('an unchanged tree reuses its artifact, and any change makes a new one', async () => {
  const host = await startHost();
  const source = host.workspace(Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`f${index}`, 'one'])));
  const first = await capture(host, source);
  const packs = packsOf(host.state);
  expect((await capture(host, source)).digest).toBe(first.digest);
  expect(packsOf(host.state)).toEqual(packs);

  const { atime, mtime } = fs.statSync(join(source, 'f7'));
  fs.writeFileSync(join(source, 'f7'), 'two');
  fs.utimesSync(join(source, 'f7'), atime, mtime);
  const second = await capture(host, source);
  expect(fs.readFileSync(join(second.root, 'f7'), 'utf8')).toBe('two');
  fs.chmodSync(join(source, 'f7'), 0o600);
  expect(new Set([first.digest, second.digest, (await capture(host, source)).digest]).size).toBe(3);
});

test('everything is captured but what exclude, .salignore and gitignore leave out', async () => {
  const host = await startHost();
  const source = commitAll(
    host.workspace({
      '.gitignore': '*.log\n',
      '.salignore': '\ufeff# big\r\ndata/\r\n!keep.tmp\r\n',
      'a.log': '',
      'data/big': '',
      'target/out': '',
      'sub/target': '',
      'sub/.gitignore': '!kept.log\n',
      'sub/kept.log': '',
    }),
  );
  const listed = async (workspace) => {
    const paths = Object.keys(describeTree((await capture(host, source, { ...keepRoot, workspace })).root));
    expect(paths).toContain('.git/HEAD');
    return paths.filter((path) => !/(^|\/)\./.test(path)).sort();
  };
  expect(await listed({})).toEqual(['a.log', 'sub', 'sub/kept.log', 'sub/target', 'target', 'target/out']);
  expect(await listed({ exclude: ['./target'], gitignore: true })).toEqual(['sub', 'sub/kept.log', 'sub/target']);
});

test.for([
  ['a linked worktree', (main, path) => git(main, 'worktree', 'add', '-q', '-b', 'side', path)],
  [
    'a separate git directory',
    (main, path) => git(main, 'clone', '-q', '--separate-git-dir', `${main}/.git/apart`, main, path),
  ],
  [
    'a .git that is a link',
    (main, path) => fs.symlinkSync(join(main, '.git'), join(writeTree(path, { 'a.txt': 'a\n' }), '.git')),
  ],
])('a commit in the root of %s never reaches the original', async ([, checkOut]) => {
  const host = await startHost();
  const main = commitAll(host.workspace());
  const source = host.path('checkout');
  checkOut(main, source);
  const before = describeTree(main);
  const command =
    'test -z "$(git status --porcelain)" && echo b > a.txt && git commit -qam Second && git log --format=%s';
  const { occurrence, warnings } = await capture(host, source, { steps: [{ command }], env: gitEnvironment });
  expect(await host.output(occurrence.id)).toBe('Second\nBegin\n');
  expect(warnings).toEqual([]);
  expect(describeTree(main)).toEqual(before);
  expect(fs.readFileSync(join(source, 'a.txt'), 'utf8')).toBe('a\n');
});

test('a link back into the source stays in the root, and links that leave it are reported', async () => {
  const host = await startHost();
  const source = host.workspace({ 'sub/a.txt': 'a\n' });
  fs.symlinkSync(join(source, 'sub/a.txt'), join(source, 'back'));
  fs.symlinkSync('../../elsewhere', join(source, 'sub/out'));
  fs.symlinkSync('../back', join(source, 'sub/inside'));
  const { occurrence, warnings } = await capture(host, source, { steps: [{ command: 'echo b > back' }] });
  expect(fs.readFileSync(join(source, 'sub/a.txt'), 'utf8')).toBe('a\n');
  expect(occurrence.result.changes).toEqual([{ path: 'sub/a.txt', change: 'modified' }]);
  expect(warnings).toEqual([
    expect.stringMatching(/back points back/),
    expect.stringMatching(/sub\/out leaves the root/),
  ]);
});

test('a file that changes during capture is whole, or refused by name', async () => {
  const host = await startHost();
  const source = host.workspace({ 'busy.bin': Buffer.alloc(8_000_004) });
  // At every instant, the count at the end of the file is the count at its start, or one more.
  const rewrite = `
    const file = fs.openSync(process.argv[1], 'r+');
    const count = new Uint32Array(1);
    setInterval(() => {
      count[0]++;
      for (const position of [8e6, 0]) fs.writeSync(file, count, 0, 4, position);
      fs.writeSync(1, '.');
    }, 5);`;
  const writer = spawn(process.execPath, ['-e', rewrite, join(source, 'busy.bin')]);
  onTestFinished(() => writer.kill());
  await once(writer.stdout, 'data');
  for (let round = 0; round < 8; round++) {
    const { root, error } = await capture(host, source).catch((error) => ({ error }));
    if (error) {
      expect(error.message).toMatch(/busy\.bin" keeps changing/);
    } else {
      const bytes = fs.readFileSync(join(root, 'busy.bin'));
      expect([0, 1]).toContain(bytes.readUInt32LE(8e6) - bytes.readUInt32LE(0));
    }
  }
});

test('a file that changes in the middle of a read is read again', () => {
  const path = join(writeTree(scratchDirectory(), { file: Buffer.alloc(3_000_000, 'a') }), 'file');
  const tries = [];
  readSteadily(scanEntry('file', path), {
    begin: () => tries.push(''),
    write(bytes) {
      if (tries.length === 1) {
        fs.writeFileSync(path, Buffer.alloc(3_000_001, 'b'));
      }
      tries[tries.length - 1] += bytes;
    },
  });
  expect(tries.at(-1)).toBe('b'.repeat(3_000_001));
});

test('a file that grows through every read is taken as far as it went, unless its start changes too', () => {
  const read = (change) => {
    const path = join(writeTree(scratchDirectory(), { log: 'first\n' }), 'log');
    const entry = scanEntry('log', path);
    let text = '';
    const write = (bytes) => {
      text = String(bytes);
      change(path, text);
    };
    readSteadily(entry, { begin() {}, write });
    return { text, size: entry.size };
  };
  expect(read((path) => fs.appendFileSync(path, 'more\n'))).toEqual({ text: `first\n${'more\n'.repeat(4)}`, size: 26 });
  expect(() => read((path, text) => fs.writeFileSync(path, `${text.length}${text}`))).toThrow(/keeps changing/);
});

test("a server's log that never rests is captured as far as it went", async () => {
  const host = await startHost();
  const source = host.workspace({ '.gitignore': '*.log\n', 'dev.log': 'line\n'.repeat(1_000_000) });
  const writer = spawn('sh', ['-c', 'echo on; for i in $(seq 3000000); do echo line >> dev.log; done'], {
    cwd: source,
  });
  onTestFinished(() => writer.kill());
  await once(writer.stdout, 'data');
  const taken = fs.readFileSync(join((await capture(host, source)).root, 'dev.log'), 'utf8');
  expect(taken.length).toBeGreaterThanOrEqual(5_000_000);
  expect(fs.readFileSync(join(source, 'dev.log'), 'utf8').startsWith(taken)).toBe(true);
});

test('a state directory inside the workspace is never captured, and git does not look past the root', async () => {
  const source = commitAll(writeTree(join(scratchDirectory(), 'source'), { 'a.txt': 'a\n' }));
  const host = await startHost({ state: join(source, 'var/state') });
  const plan = { steps: [{ command: 'git rev-parse --git-dir' }], workspace: { exclude: ['.git'] } };
  const { root, occurrence } = await capture(host, source, plan);
  expect(Object.keys(describeTree(root))).toEqual(['a.txt', 'var']);
  expect(await host.output(occurrence.id)).toContain('not a git repository');
  await expect(host.submit(keepRoot, host.state)).rejects.toMatchObject({ code: 'invalid_input' });
});

test.for([
  [{ maxFiles: 20 }, /limit of 20 files\. Largest: many\/ \(30 B, 30 files\)/],
  [{ maxBytes: 1024 }, /limit of 1\.0 KiB\. Largest: heavy\/ \(4\.0 KiB, 1 file\)/],
])('a workspace past %j is refused with its largest directories', async ([workspace, message]) => {
  const host = await startHost({ settings: { workspace } });
  const many = Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`many/${index}`, 'x']));
  const refused = await host.json(
    'run',
    '--cwd',
    host.workspace({ ...many, 'heavy/x': 'x'.repeat(4096) }),
    '--',
    'true',
  );
  expect(refused).toMatchObject({ exitCode: 2, error: { code: 'too_large', message: expect.stringMatching(message) } });
  expect((await host.ok('jobs', 'list')).items).toEqual([]);
  expect(fs.readdirSync(join(host.state, 'artifacts'))).toEqual([]);
});

test('a workspace larger than the free space is refused without being read', async () => {
  const host = await startHost({ settings: { workspace: { maxBytes: 2 ** 52 } } });
  const source = host.workspace({ 'images/sparse': '' });
  const { bavail, bsize } = fs.statfsSync(host.state);
  fs.truncateSync(join(source, 'images/sparse'), bavail * bsize);
  await expect(host.submit(keepRoot, source)).rejects.toMatchObject({
    code: 'no_space',
    message: expect.stringContaining('Largest: images/'),
  });
  expect((await host.daemon()).ready).toBe(true);
});

test('a damaged artifact publishes no root, and capturing the tree again repairs it', async () => {
  const host = await startHost();
  const source = host.workspace({ 'a.txt': 'precious' });
  const job = await host.define({ steps: [{ command: 'grep precious a.txt' }] }, source);
  spoil(host.state, 'precious');
  const { id, root } = (await host.client.mutate('jobs.run', { job_id: job.id, key: 'k', revision: 1 })).occurrence;
  const { occurrence } = await host.wait(id);
  expect(occurrence).toMatchObject({ state: 'blocked', reason: 'provisioning' });
  expect(occurrence.message).toContain('"a.txt" does not match its hash');
  expect(fs.existsSync(root)).toBe(false);
  await host.define(keepRoot, source);
  expect((await host.ok('continue', id)).occurrence.state).toBe('succeeded');
});
