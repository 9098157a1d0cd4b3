import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { commitAll, git, writeTree } from '../../support/files.ts';
import { addSubmodule, configure, runIn } from '../../support/git.ts';
import { startHost } from '../../support/host.ts';
import { needs } from '../../support/needs.ts';

beforeEach((context) => needs(context, 'git'));

const writing = (...paths) => `for path in ${paths.join(' ')}; do mkdir -p $(dirname $path); echo new > $path; done`;

test('the global ignore file holds for a result, apply and a branch, as it was at each capture', async () => {
  const host = await startHost();
  const cwd = commitAll(host.workspace({ 'a.txt': 'a\n', 'tracked.local.json': '' }));
  writeTree(host.env.HOME, { '.config/git/ignore': '# Mine\r\n*.local.json\r\n', other: 'a.txt\nb.txt\n' });
  writeTree(cwd, { 'my.local.json': 'mine\n' });
  const script = writing('a.txt', 'b.txt', 'my.local.json', 'tracked.local.json');

  const { occurrence } = await runIn(host, cwd, script, { plan: { connector: 'git-branch' } });
  expect(git(cwd, 'diff', '--name-only', 'HEAD', `sal/${occurrence.id}`)).toBe('a.txt\nb.txt\ntracked.local.json');

  const first = await runIn(host, cwd, script);
  writeTree(host.env.HOME, { '.gitconfig': '[core]\nexcludesFile = ~/other\n' });
  expect((await runIn(host, cwd, script)).changed).toEqual(['a.txt', 'my.local.json', 'tracked.local.json']);
  await host.client.mutate('occurrences.apply', { occurrence_id: first.occurrence.id });
  expect(['a.txt', 'my.local.json'].map((name) => readFileSync(join(cwd, name), 'utf8'))).toEqual(['new\n', 'mine\n']);
});

test.for(['frozen', 'git:HEAD'])('the rules above a directory of a linked worktree hold in %s', async (source) => {
  const host = await startHost();
  const files = {
    '.gitignore': '*.log\nbuild/\n',
    'apps/.gitignore': '/web/dist\n',
    'apps/web/.gitignore': '!build/\n',
  };
  const main = commitAll(host.workspace(files));
  git(writeTree(main, { 'apps/web/kept.log': '', '.git/info/exclude': 'notes\n' }), 'add', '-f', 'apps');
  git(main, 'commit', '-qm', 'Keep');
  configure(main, { 'core.ignoreCase': 'true' });
  const linked = host.path('linked');
  git(main, 'worktree', 'add', '-q', linked);
  const script = writing('A.LOG', 'kept.log', 'dist/x', 'sub/dist/x', 'notes', 'build/x', 'build/y.log');
  const { changed } = await runIn(host, join(linked, 'apps/web'), script, { source });
  expect(changed).toEqual(['build/x', 'kept.log', 'sub/dist/x']);
});

test('a directory that the repository above it ignores whole is no part of it', async () => {
  const host = await startHost();
  const home = writeTree(commitAll(host.workspace()), { '.gitignore': '*\n', 'project/a.txt': '' });
  expect((await runIn(host, join(home, 'project'), writing('a.txt'))).changed).toEqual(['a.txt']);
});

test("a submodule and a nested repository have their own rules, and not their parent's", async () => {
  const host = await startHost();
  const library = writeTree(commitAll(host.workspace({ 'kept.o': '' })), { '.gitignore': '*.o\n' });
  const cwd = commitAll(host.workspace({ '.gitignore': '*.log\ncache\n' }));
  addSubmodule(cwd, commitAll(library), 'lib');
  commitAll(writeTree(join(cwd, 'nested'), { 'a.log': '' }));
  commitAll(writeTree(join(cwd, 'cache/clone'), { 'a.txt': '' }));
  writeTree(cwd, { '.git/modules/lib/info/exclude': 'notes\n', 'lib/notes': '', 'lib/own.log': '', 'lib/new.o': '' });
  const paths = ['a.log', 'cache/clone/a.txt', 'lib/kept.o', 'lib/new.o', 'lib/notes', 'lib/own.log', 'nested/a.log'];
  const counted = ['lib/kept.o', 'lib/own.log', 'nested/a.log'];

  expect((await runIn(host, cwd, writing(...paths))).changed).toEqual(counted);
  const listing = `for path in ${paths.join(' ')}; do test ! -e $path || echo $path; done`;
  const { output } = await runIn(host, cwd, listing, { plan: { workspace: { gitignore: true } } });
  expect(output.trim().split('\n')).toEqual(counted);
});
