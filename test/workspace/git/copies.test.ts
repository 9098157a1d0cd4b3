import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join, relative } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { commitAll, describeTree, git, gitEnvironment, writeTree } from '../../support/files.ts';
import { addSubmodule, configure, runIn, writeScript } from '../../support/git.ts';
import { startHost } from '../../support/host.ts';
import { needs } from '../../support/needs.ts';

beforeEach((context) => needs(context, 'git'));

function cloneOf(host, origin, ...options) {
  const clone = host.path('clone');
  git(host.directory, 'clone', '-q', ...options, origin, clone);
  return clone;
}

const digestOf = async (...run) => (await runIn(...run)).occurrence.result.tree_digest;

describe.for(['frozen', 'git:HEAD'])('a %s source', (source) => {
  test('has the remotes, refs and tags of its repository, and no remote that is the source', async () => {
    const host = await startHost();
    const upstream = commitAll(host.workspace());
    git(upstream, 'tag', '-am', 'First', 'v1');
    const cwd = cloneOf(host, upstream);
    const mirror = cloneOf(host, upstream, '--bare');
    git(cwd, 'remote', 'set-url', 'origin', relative(cwd, upstream));
    configure(cwd, {
      'remote.origin.pushurl': relative(cwd, mirror),
      'remote.origin.fetch': '+refs/notes/*:refs/notes/*',
      'remote.short.url': `here:${relative(host.directory, upstream)}`,
      [`url.${host.directory}/.insteadOf`]: 'here:',
      [`url.${cwd}.insteadOf`]: 'mine',
      'remote.self.url': `file://${cwd}`,
      'remote.hidden.url': `here:${relative(host.directory, cwd)}/.git`,
    });
    const before = describeTree(cwd);
    const script = `git remote; git ls-remote origin main | cut -f2; git ls-remote short main | cut -f2; git describe
      git rev-parse --abbrev-ref origin/HEAD main@{upstream}; git config --get-all remote.origin.fetch
      git push -q mine HEAD:refs/heads/pushed 2>/dev/null || true
      git push -q origin HEAD:refs/heads/pushed; git fsck --no-progress`;
    const { output, warnings } = await runIn(host, cwd, script, { source });

    expect(output.split('\n')).toEqual([
      ...['origin', 'short', 'refs/heads/main', 'refs/heads/main', 'v1', 'origin/main', 'origin/main'],
      ...['+refs/heads/*:refs/remotes/origin/*', '+refs/notes/*:refs/notes/*', ''],
    ]);
    expect(git(mirror, 'branch', '--list', 'pushed')).toBe('pushed');
    expect([warnings, describeTree(cwd)]).toEqual([[], before]);
  });

  test('has its settings, includes, attributes, filters and hooks, all pointing at the copy', async () => {
    const host = await startHost();
    const cwd = host.workspace({ 'a.txt': 'a\n', 'shared.conf': '[x]\nshared = "a \\"b\\" #c"\nbare\n' });
    writeScript(cwd, 'hooks/pre-commit', 'echo hook > "$(dirname "$0")/ran"');
    writeScript(cwd, 'shout', 'touch "$(dirname "$0")/shouted"; tr a-z A-Z');
    commitAll(cwd);
    writeTree(host.env.HOME, {
      '.gitconfig': `[x]\nwho = home\n[includeIf "gitdir:${cwd}/"]\npath = work\n[x]\nlater = wins\n`,
      work: '[x]\nwho = work\nlater = loses\n',
      beside: '[x]\nbeside = yes\n',
    });
    writeTree(cwd, { '.git/info/attributes': '*.up filter=shout\n', '.git/info/exclude': 'ran\nshouted\n' });
    configure(cwd, { 'core.hooksPath': join(cwd, 'hooks'), 'core.worktree': cwd, 'core.fsmonitor': 'true' });
    configure(cwd, { 'include.path': join(cwd, 'shared.conf'), 'filter.shout.clean': `${cwd}/shout` });
    configure(cwd, { 'include.path': '../../home/beside' });
    const before = describeTree(cwd);
    const script = `for key in shared who later beside; do git config x.$key; done; git config --type=bool x.bare
      echo quiet > b.up; git add -A; git commit -qm Second; git show HEAD:b.up; cat hooks/ran; ls shouted
      ! grep -e ${cwd} -e fsmonitor .git/config`;
    const { output, changed } = await runIn(host, cwd, script, { source });

    expect(output).toBe('a "b" #c\nwork\nwins\nyes\ntrue\nQUIET\nhook\nshouted\n');
    expect([changed, describeTree(cwd)]).toEqual([['b.up'], before]);
  });

  test("has none of the locks, monitors and worktrees of the user's git", async () => {
    const host = await startHost();
    const cwd = commitAll(host.workspace({ 'a.txt': 'a\n', '.gitignore': 'inner\n' }));
    const linked = host.path('linked');
    git(cwd, 'worktree', 'add', '-q', linked);
    git(cwd, 'worktree', 'add', '-q', 'inner');
    git(cwd, 'branch', 'worktrees/gc.pid');
    fs.symlinkSync(join(cwd, 'a.txt'), join(cwd, '.git/hooks/linked'));
    writeTree(join(cwd, '.git'), { 'index.lock': '', 'refs/heads/main.lock': '', 'gc.pid': '1 host' });
    execFileSync('mkfifo', [join(cwd, '.git/fsmonitor--daemon.ipc')]);
    const before = [describeTree(cwd), describeTree(linked)];
    const script = `git worktree repair; git worktree list | wc -l; test ! -e .git/gc.pid; echo b > .git/hooks/linked
      git commit -qam Second; git branch --list 'worktrees/*'
      if test -d inner; then cd inner; git worktree repair; git commit -q --allow-empty -m Inner; git fsck --no-dangling; fi`;
    const { output, warnings } = await runIn(host, cwd, script, { source });

    expect(output.split(/\s+/).filter(Boolean)).toEqual(['1', 'worktrees/gc.pid']);
    expect(warnings.filter((warning) => !warning.includes('hooks/linked'))).toEqual([]);
    expect([describeTree(cwd), describeTree(linked)]).toEqual(before);
  });

  test('holds the objects that it borrowed, and the parts that it shared by links', async () => {
    const host = await startHost();
    const lender = commitAll(host.workspace());
    const middle = cloneOf(host, lender, '--shared');
    const cwd = cloneOf(host, middle, '--shared');
    const refs = host.path('refs');
    fs.renameSync(join(cwd, '.git/refs'), refs);
    fs.symlinkSync(refs, join(cwd, '.git/refs'));
    const before = describeTree(refs);
    const script = `rm -rf ${lender} ${middle}; git fsck --no-progress; git tag made; git show HEAD:a.txt`;
    expect((await runIn(host, cwd, script, { source })).output).toBe('a\n');
    expect(describeTree(refs)).toEqual(before);
  });

  test('has its submodules, nested and renamed, in a linked worktree too', async () => {
    const host = await startHost();
    const library = commitAll(host.workspace({ 'library.txt': 'library\n' }));
    addSubmodule(library, commitAll(host.workspace({ 'deep.txt': 'deep\n' })), 'deep');
    const main = commitAll(host.workspace());
    addSubmodule(main, library, 'vendor/lib', '--name', 'named');
    const linked = host.path('linked');
    git(main, 'worktree', 'add', '-q', linked);
    git(linked, '-c', 'protocol.file.allow=always', 'submodule', '-q', 'update', '--init', '--recursive');
    const before = describeTree(main);
    const script = `cat vendor/lib/*.txt vendor/lib/deep/*.txt; git status --short
      git submodule status --recursive | cut -c1; git -C vendor/lib/deep commit -q --allow-empty -m More`;
    for (const cwd of [main, linked]) {
      expect(await runIn(host, cwd, script, { source })).toMatchObject({
        output: 'library\ndeep\n \n \n',
        warnings: [],
      });
    }
    expect(describeTree(main)).toEqual(before);
  });

  test('may be a shallow, partial and sparse clone, from which nothing is fetched', async () => {
    const host = await startHost();
    const upstream = commitAll(host.workspace({ 'in/a.txt': 'a\n', 'out/b.txt': 'b\n' }));
    git(upstream, 'commit', '-q', '--allow-empty', '-m', 'Second');
    configure(upstream, { 'uploadpack.allowFilter': 'true' });
    const cwd = cloneOf(host, `file://${upstream}`, '--depth=1', '--filter=blob:none', '--sparse');
    git(cwd, 'sparse-checkout', 'set', '--sparse-index', 'in');
    const missing = () => git(cwd, 'rev-list', '--objects', '--missing=print', 'HEAD').match(/^\?.*/gm);
    const script = 'ls; git status --short; git log --format=%s; git sparse-checkout list; echo c > in/a.txt';
    const { output, occurrence } = await runIn(host, cwd, script, { source, plan: { connector: 'git-branch' } });

    expect(output).toBe('in\nSecond\nin\n');
    expect(missing()).toHaveLength(1);
    expect(git(cwd, 'diff-tree', '-r', '--name-only', 'HEAD', `sal/${occurrence.id}`)).toBe('in/a.txt');
  });

  test('may be a linked worktree of a reftable repository', async (context) => {
    needs(context, 'git-with-reftable');
    const host = await startHost();
    const bin = writeTree(host.path('bin'), {});
    writeScript(bin, 'git', 'exec git-with-reftable "$@"');
    const environment = { PATH: `${bin}:${process.env.PATH}` };
    const [main, linked] = [host.workspace(), host.path('linked')];
    const setUp = `git init -q -b main --ref-format=reftable; git add -A; git commit -qm Begin; git tag v1
      git worktree add -q -b side ${linked}; git -C ${linked} commit -q --allow-empty -m Side`;
    execFileSync('sh', ['-ec', setUp], { cwd: main, env: { ...gitEnvironment, ...environment } });
    const script = `git status --short; git commit -q --allow-empty -m More; git log --format=%s; git tag
      git branch --show-current`;
    const branch = (name) => (source === 'frozen' ? `${name}\n` : '');
    const options = { source, environment };

    expect((await runIn(host, linked, script, options)).output).toBe(`More\nSide\nBegin\nv1\n${branch('side')}`);
    expect((await runIn(host, main, script, options)).output).toBe(`More\nBegin\nv1\n${branch('main')}`);
    expect(await digestOf(host, linked, 'true', options)).toBe(await digestOf(host, linked, 'true', options));
  });

  test('may be a SHA-256 repository, whose binary patch git accepts', async () => {
    const host = await startHost();
    const repository = host.workspace({ 'app/old.bin': '\0old', 'app/gone.bin': '\0gone' });
    git(repository, 'init', '-q', '-b', 'main', '--object-format=sha256');
    commitAll(repository);
    const script = `printf '\\0new' | tee old.bin > new.bin; rm gone.bin`;
    const { occurrence } = await runIn(host, join(repository, 'app'), script, { source });
    git(repository, 'apply', '--directory=app', host.file((await host.sal('diff', occurrence.id)).stdout, '.patch'));
    expect(git(repository, 'status', '--short')).toBe('D app/gone.bin\n M app/old.bin\n?? app/new.bin');
  });
});

test('a checkout fills a submodule from whatever is stored of it, and otherwise warns', async () => {
  const host = await startHost();
  const cwd = commitAll(host.workspace());
  addSubmodule(cwd, commitAll(host.workspace({ 'library.txt': '' })), 'lib', '--name', 'named');
  git(cwd, 'submodule', '-q', 'deinit', 'lib');
  const source = 'git:HEAD';
  expect(await runIn(host, cwd, 'ls lib', { source })).toMatchObject({ output: 'library.txt\n', warnings: [] });
  expect(await runIn(host, cloneOf(host, cwd), 'ls lib', { source })).toMatchObject({
    output: '',
    warnings: [expect.stringMatching(/submodule lib is left empty.*git submodule update/)],
  });
});

test('a checkout says so when a partial clone lacks its objects, and fetches none', async () => {
  const host = await startHost();
  const upstream = commitAll(host.workspace());
  git(writeTree(upstream, { 'a.txt': 'second\n' }), 'commit', '-qam', 'Second');
  configure(upstream, { 'uploadpack.allowFilter': 'true' });
  const cwd = cloneOf(host, `file://${upstream}`, '--filter=blob:none');
  const before = describeTree(cwd);
  await expect(runIn(host, cwd, 'true', { source: 'git:HEAD^' })).rejects.toThrow(/objects are missing.*partial clone/);
  expect(describeTree(cwd)).toEqual(before);
});

test('a checkout goes without a filter whose program is untracked, and says so', async () => {
  const host = await startHost();
  const cwd = commitAll(host.workspace({ 'a.txt': 'a\n', '.gitattributes': '*.txt filter=strip\n' }));
  writeScript(cwd, '.venv/bin/strip', 'cat');
  configure(cwd, { 'filter.strip.clean': `"${cwd}/.venv/bin/strip" -q`, 'filter.strip.smudge': 'cat' });
  configure(cwd, { 'filter.strip.required': 'true' });
  expect(await runIn(host, cwd, 'git status --short', { source: 'git:HEAD' })).toMatchObject({
    output: '',
    warnings: [expect.stringContaining('lacks the git filter strip')],
  });
});

test('checkouts of one commit share an artifact, whatever is under way in the work tree', async () => {
  const host = await startHost();
  const cwd = commitAll(host.workspace());
  addSubmodule(cwd, commitAll(host.workspace()), 'lib');
  const script = 'test ! -e .git/MERGE_HEAD';
  const first = await digestOf(host, cwd, script, { source: 'git:main' });
  git(cwd, 'checkout', '-q', '--detach');
  writeTree(cwd, { 'a.txt': 'edited\n', '.git/MERGE_HEAD': git(cwd, 'rev-parse', 'HEAD') });
  expect(await digestOf(host, cwd, script, { source: 'git:main' })).toBe(first);
});

test('without git, a capture still cuts the tie to the source, and says what it could not learn', async () => {
  const host = await startHost();
  const cwd = commitAll(host.workspace());
  configure(cwd, { 'core.worktree': cwd });
  const { occurrence, warnings } = await runIn(host, cwd, 'while read -r line; do echo $line; done < .git/config', {
    environment: { PATH: host.path('nothing') },
  });
  expect(await host.output(occurrence.id)).toMatch(/^(?![\s\S]*worktree)\[core]/);
  expect(warnings).toEqual([expect.stringContaining("git is not on the job's PATH")]);
});
