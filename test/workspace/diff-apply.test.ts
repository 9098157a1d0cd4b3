import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { commitAll, describeTree, git, writeTree } from '../support/files.ts';
import { startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';
import { oneStep } from '../support/plans.ts';

function copyOf(host, source) {
  const copy = host.path('copy');
  execFileSync('cp', ['-a', source, copy]);
  return copy;
}

const before = {
  'edit.txt': Array.from({ length: 40 }, (_, line) => `line ${line}\n`).join(''),
  'rewritten.txt': Array.from({ length: 6000 }, (_, line) => `old ${line}\n`).join(''),
  'no-newline': 'end',
  'crlf.txt': 'one\r\ntwo\r\n',
  'latin1.txt': Buffer.from('caf\xe9\n', 'latin1'),
  'image.bin': Buffer.from([0, 1, 2, 3]),
  'gone.bin': Buffer.from([0, 9]),
  'gone-empty': '',
  'gone/deep/file': 'x\n',
  'to-directory': 'file\n',
  'to-file/inner': 'inner\n',
  'to-link': 'file\n',
  'script.sh': 'true\n',
  emptied: 'text\n',
};

const everyKindOfChange = `
  sed 's/line 3$/three/; s/line 30$/-- thirty/' edit.txt > t; mv t edit.txt
  seq 7000 > rewritten.txt; printf ' more' >> no-newline; printf 'three\\r\\n' >> crlf.txt
  printf 'th\\351\\n' >> latin1.txt; seq 20000 | tr '\\n' '\\0' >> image.bin
  rm -r gone.bin gone-empty gone to-directory to-file to-link; : > emptied; : > new-empty
  mkdir to-directory; echo inner > to-directory/inner; echo file > to-file; ln -s edit.txt to-link
  chmod +x script.sh; echo x > 'with space.txt'; echo x > 'naïve "quoted"\\name'; echo x > "$(printf 'two\\nlines')"`;

test('git apply and sal apply both turn the source into what the steps made', async () => {
  const host = await startHost();
  const source = host.workspace(before);
  const [expected, patched, untouched] = [copyOf(host, source), copyOf(host, source), describeTree(source)];
  execFileSync('sh', ['-ec', everyKindOfChange], { cwd: expected });
  const { occurrence } = await host.run(oneStep(everyKindOfChange), source);
  expect(describeTree(source)).toEqual(untouched);

  const { stdout } = await host.sal('diff', occurrence.id, { encoding: 'buffer' });
  const { files } = (await host.ok('diff', occurrence.id, '--stat')).diff;
  expect(files.map(({ path, change }) => ({ path, change }))).toEqual(occurrence.result.changes);
  const counted = git(patched, 'apply', '--numstat', '-z', host.file(Buffer.from(stdout), '.patch'));
  for (const { path, added, removed, binary } of files.filter(({ path }) => path !== 'to-link')) {
    expect(`\0${counted}`).toContain(`\0${binary ? '-\t-' : `${added}\t${removed}`}\t${path}\0`);
  }
  git(patched, 'apply', '--whitespace=nowarn', host.file(Buffer.from(stdout), '.patch'));
  expect(describeTree(patched)).toEqual(describeTree(expected));
  expect((await host.ok('apply', occurrence.id)).applied).toBe(occurrence.result.changed);
  expect(describeTree(source)).toEqual(describeTree(expected));
  expect((await host.ok('apply', occurrence.id)).applied).toBe(0);
});

test('on a real project, a plan changes a file and passes its check, and only apply writes the source', async (context) => {
  needs(context, 'npm');
  const host = await startHost();
  const npm = fs.realpathSync(execFileSync('sh', ['-c', 'command -v npm'], { encoding: 'utf8' }).trim());
  const source = copyOf(host, dirname(dirname(npm)));
  const plan = (expected) =>
    host.file({
      steps: [
        {
          command: `node -e "fs.writeFileSync('package.json', JSON.stringify({...require('./package.json'), version: '99.0.0'}))"`,
        },
      ],
      acceptance: [{ key: 'version', command: `node bin/npm-cli.js --version | grep -x ${expected}` }],
    });
  const untouched = describeTree(source, { times: true });
  const failed = await host.sal('run', plan('98.0.0'), '--cwd', source);
  expect(failed).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('Check "version" exited with 1') });

  const { occurrence } = await host.ok('run', plan('99.0.0'), '--cwd', source);
  expect((await host.sal('diff', occurrence.id)).stdout).toMatch(/^diff --git a\/package.json[\s\S]*^\+.*"99\.0\.0"/m);
  expect(describeTree(source, { times: true })).toEqual(untouched);
  await host.ok('apply', occurrence.id);
  expect(JSON.parse(fs.readFileSync(join(source, 'package.json'), 'utf8')).version).toBe('99.0.0');
});

test('diff and apply leave out .git and ignored files, but not deliverables', async () => {
  const host = await startHost();
  const source = commitAll(host.workspace({ '.gitignore': 'out\n' }));
  const plan = {
    ...oneStep('git tag made; mkdir out; echo 1 > out/app; echo 2 > out/junk'),
    deliverables: ['out/app'],
  };
  const { occurrence } = await host.run(plan, source);
  expect((await host.ok('diff', occurrence.id)).diff.patch.match(/^diff .*/gm)).toEqual([
    'diff --git a/out/app b/out/app',
  ]);
  await host.ok('apply', occurrence.id);
  expect([fs.readdirSync(join(source, 'out')), git(source, 'tag')]).toEqual([['app'], '']);
});

test.for([
  ['edited a file that the run edited', 'echo mine > a.txt', 'a.txt'],
  ['edited it and kept its size and time', 'cp -p a.txt ../t; echo z > a.txt; touch -r ../t a.txt', 'a.txt'],
  ['deleted it', 'rm a.txt', 'a.txt'],
  ['edited a file that the run deleted', 'echo mine > old.txt', 'old.txt'],
  ['added a file that the run added', 'echo mine > sub/new.txt', 'sub/new.txt'],
  ['added to a directory that the run replaced', 'echo mine > dir/mine', 'dir'],
  ['turned a directory into a link to outside', 'mv sub ../outside; ln -s ../outside sub', 'sub/new.txt'],
  ['turned a file into a link to outside', 'mv a.txt ../outside; ln -s ../outside a.txt', 'a.txt'],
])('apply exits 3 and writes nothing if a person %s', async ([, edit, path]) => {
  const host = await startHost();
  const around = host.path('around');
  const source = writeTree(join(around, 'source'), { 'a.txt': 'a\n', 'old.txt': '', 'sub/kept': '', 'dir/inner': '' });
  const { occurrence } = await host.run(
    oneStep('echo b > a.txt; rm -r old.txt dir; touch dir sub/new.txt 0-first'),
    source,
  );
  execFileSync('sh', ['-ec', edit], { cwd: source });
  const edited = describeTree(around);
  expect(await host.json('apply', occurrence.id)).toMatchObject({ exitCode: 3, error: { details: { paths: [path] } } });
  expect(describeTree(around)).toEqual(edited);
});

test('apply replaces a link to outside rather than writing through it, and leaves other edits alone', async () => {
  const host = await startHost();
  const [source, outside] = [host.workspace(), host.workspace({ file: 'outside\n' })];
  fs.symlinkSync(outside, join(source, 'shared'));
  const { occurrence } = await host.run(oneStep('rm shared; mkdir shared; echo inside > shared/file'), source);
  fs.writeFileSync(join(source, 'a.txt'), 'mine\n');
  await host.ok('apply', occurrence.id);
  const read = (...path) => fs.readFileSync(join(...path), 'utf8');
  expect([read(outside, 'file'), read(source, 'shared/file'), read(source, 'a.txt')]).toEqual([
    'outside\n',
    'inside\n',
    'mine\n',
  ]);
});

test('below the top of a repository, diff names the option without which git would skip the patch', async () => {
  const host = await startHost();
  const source = join(commitAll(host.workspace({ 'packages/site/a.txt': 'a\n' })), 'packages/site');
  const { occurrence } = await host.run(oneStep('echo b > a.txt'), source);
  const { stdout, stderr } = await host.sal('diff', occurrence.id);
  git(source, 'apply', /`git apply (\S+)`/.exec(stderr)[1], host.file(stdout, '.patch'));
  expect(fs.readFileSync(join(source, 'a.txt'), 'utf8')).toBe('b\n');
});

test('diff shows a run in progress, which apply refuses', async () => {
  const host = await startHost();
  const { id } = await host.submit(oneStep(`echo half > a.txt; ${host.gate().command}`));
  await host.output(id, /waiting/);
  expect((await host.sal('diff', id)).stdout).toContain('+half');
  expect((await host.json('apply', id)).exitCode).toBe(3);
});
