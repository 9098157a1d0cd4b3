import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { describeTree } from '../support/files.ts';
import { startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';
import { projects } from '../support/projects.ts';
import { addSchedule } from '../support/schedules.ts';
import { spoil } from '../support/store.ts';

/** A source with a lock file, and plans whose cache is a copy of it. */
function cached(host, { before = 'true' } = {}) {
  const fills = host.witness();
  const fill = `${fills.command}; ${before}; mkdir -p lib/deps; cp lock lib/deps/version; touch stray`;
  const source = host.workspace({ lock: 'one\n', 'lib/deps/stale': '' });
  const plan = (command, more = {}) => ({
    caches: [{ path: 'lib/deps', key_files: ['lock'], fill }],
    steps: [{ command }],
    ...more,
  });
  const run = async (...args) => (await host.run(plan(...args), source)).occurrence;
  return { fills, source, plan, run };
}

const hasVersion = (version) => `test "$(ls lib/deps) $(cat lib/deps/version)" = "version ${version}"`;

test('a cache is filled once for each content of its key files, and no step can poison it', async () => {
  const host = await startHost();
  const { fills, source, run } = cached(host);
  const untouched = await run(`${hasVersion('one')} && test ! -e stray`);
  expect(untouched).toMatchObject({ state: 'succeeded', result: { changed: 0, ignored_changed: 0 } });
  const poisoning = await run('echo poison > lib/deps/version');
  expect(poisoning.result).toMatchObject({
    changed: 0,
    ignored_changes: [{ path: 'lib/deps/version', change: 'modified' }],
  });
  writeFileSync(join(source, 'other'), 'no key');
  await host.restart();
  expect([(await run(hasVersion('one'))).state, fills.count()]).toEqual(['succeeded', 1]);

  for (const version of ['two', 'one']) {
    writeFileSync(join(source, 'lock'), `${version}\n`);
    expect([(await run(hasVersion(version))).state, fills.count()]).toEqual(['succeeded', 2]);
  }
  const guarded = { protect: ['lib/deps/version'], verify: 'clean', acceptance: [{ command: hasVersion('one') }] };
  expect([(await run('true', guarded)).state, (await run('echo >> lib/deps/version', guarded)).reason]).toEqual([
    'succeeded',
    'protected_changed',
  ]);
  expect(await run('touch lib/deps/new', { protect: ['lib/deps/**'] })).toMatchObject({ reason: 'protected_changed' });
});

test('two runs share one fill, and a failed or interrupted fill stores nothing', async () => {
  const host = await startHost({ settings: { concurrency: 4 } });
  const [gate, mended] = [host.gate(), host.path('mended')];
  const { fills, source, plan } = cached(host, { before: `${gate.command}; test -e ${mended} || exit 7` });
  const submit = async (pattern) => {
    const { id } = await host.submit(plan(hasVersion('one')), source);
    await host.output(id, pattern);
    return id;
  };
  const interrupted = await submit(/^waiting$/m);
  await host.killDaemon();
  expect((await host.wait(interrupted)).occurrence.reason).toBe('interrupted');

  const [failing, taking] = [await submit(/^waiting$/m), await submit(/another run/)];
  await gate.open();
  expect((await host.wait(failing)).occurrence).toMatchObject({
    reason: 'setup_failed',
    message: 'The fill of the cache lib/deps exited with 7.',
  });
  await host.output(taking, /^waiting$/m);
  const sharing = await submit(/another run/);
  writeFileSync(mended, '');
  await gate.open();
  for (const id of [taking, sharing]) {
    expect((await host.wait(id)).occurrence.state).toBe('succeeded');
  }
  await host.ok('continue', interrupted);
  expect(fills.count()).toBe(3);
});

test("a clean verification uses the result's cache, which is shared only if no step could have bent its fill", async () => {
  const host = await startHost();
  const { fills, source, run } = cached(host, { before: '. ./hook' });
  writeFileSync(join(source, 'hook'), '');
  const checked = (version) => ({ verify: 'clean', acceptance: [{ command: hasVersion(version) }] });
  expect(await run('echo two > lib/deps/version', checked('two'))).toMatchObject({ reason: 'check_failed' });
  expect([(await run('echo two > lock', checked('two'))).state, fills.count()]).toEqual(['succeeded', 2]);
  await run('echo three > lock; echo "echo bent > lock" > hook', checked('bent'));

  for (const [version, count] of [
    ['two', 3],
    ['three', 4],
  ]) {
    writeFileSync(join(source, 'lock'), `${version}\n`);
    expect([(await run(hasVersion(version))).state, fills.count()]).toEqual(['succeeded', count]);
  }
});

test('a cached virtualenv with an editable install tests the root that it is in', async (context) => {
  const { python } = projects;
  needs(context, ...python.needs);
  const host = await startHost({ state: join((await startHost()).directory, 'a state') });
  const source = host.path('source');
  python.make(source);
  const before = describeTree(source, { times: true });
  const fill = `/usr/bin/python3 -m venv --without-pip --system-site-packages .venv
    .venv/bin/python -m pip install -q --no-index --no-build-isolation --use-pep517 -e .`;
  const caches = [{ path: '.venv', key_files: ['pyproject.toml'], fill }];
  const run = async (command, more) =>
    (await host.run({ caches, steps: [{ command }], acceptance: [{ command: python.check }], ...more }, source))
      .occurrence;
  expect(await run(python.harmless)).toMatchObject({ state: 'succeeded', result: { changed: 1, ignored_changed: 0 } });
  expect(await run(python.harmless, { verify: 'clean' })).toMatchObject({ state: 'succeeded' });
  expect(await run(python.breaks)).toMatchObject({ reason: 'check_failed' });
  expect(describeTree(source, { times: true })).toEqual(before);
});

test('a cache outlives its runs and a restore, and is filled again once it is damaged or has expired', async () => {
  const host = await startHost();
  const { fills, run } = cached(host, { before: 'echo cached-bytes > lock' });
  const fillsAfterRun = async () => {
    expect((await run(hasVersion('cached-bytes'))).state).toBe('succeeded');
    return fills.count();
  };
  await fillsAfterRun();
  await host.ok('prune', '--keep', '0');
  const backup = host.path('backup');
  await host.ok('backup', 'create', '--out', backup);
  await host.restart(() => host.ok('backup', 'restore', backup, '--yes'));
  expect(await fillsAfterRun()).toBe(1);

  spoil(host.state, 'cached-bytes\n');
  expect((await host.json('doctor')).exitCode).toBe(1);
  expect(await fillsAfterRun()).toBe(2);
  await host.client.mutate('storage.prune', { max_age_ms: 0 });
  expect(await fillsAfterRun()).toBe(3);
});

test('a root that was published with its cache, but never recorded, is verified and used', async () => {
  const host = await startHost();
  const { run, plan, source } = cached(host);
  await run('true');
  const [{ pid }, next] = [await host.daemon(), [plan(hasVersion('one')), source, { key: 'next' }]];
  host.crashAt('root-published');
  await host.submit(...next).catch(() => {});
  await host.replacementOf(pid);
  expect((await host.run(...next)).occurrence).toMatchObject({ state: 'succeeded', result: { ignored_changed: 0 } });
});

test('a fill that leaves a secret, or a path behind a link, stores nothing and writes nowhere else', async () => {
  const host = await startHost();
  await host.ok('secrets', 'set', 'TOKEN', { input: 'a-secret-value' });
  const { run } = cached(host, { before: 'echo $TOKEN > lock' });
  expect(await run('true', { secrets: ['TOKEN'] })).toMatchObject({ message: expect.stringContaining('TOKEN') });

  const [source, outside] = [host.workspace(), host.workspace({ 'deps/mine': '' })];
  symlinkSync(outside, join(source, 'lib'));
  const { occurrence } = await host.run(
    { caches: [{ path: 'lib/deps', fill: 'true' }], steps: [{ command: 'true' }] },
    source,
  );
  expect(occurrence.message).toContain('lib is a link or a file');
  expect(existsSync(join(outside, 'deps/mine'))).toBe(true);
});

test('bad caches and carried paths are refused at definition, and a key file that is missing is warned of', async () => {
  const host = await startHost();
  const define = (more, ...flags) =>
    host.sal(
      'schedules',
      'add',
      host.file({ steps: [{ command: 'true' }], ...more }),
      '--name',
      'n',
      '--every',
      '1d',
      '--cwd',
      host.workspace(),
      ...flags,
    );
  for (const [more, message, ...flags] of [
    [{ carry: ['.'] }, 'the whole workspace'],
    [{ carry: ['../x'] }, 'inside the workspace'],
    [{ carry: ['*.db'] }, 'not a pattern'],
    [{ caches: [{ path: 'a', fill: 'true' }], carry: ['a/b'] }, 'overlaps "a"'],
    [{ caches: [{ path: 'a' }] }, 'fill'],
    [{ carry: ['a'] }, '`carry` needs a capture', '--source', 'in-place'],
  ]) {
    expect(await define(more, ...flags)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(message) });
  }
  const { stderr } = await define({ caches: [{ path: 'a', key_files: ['lokc'], fill: 'true' }], protect: ['a/**'] });
  expect(stderr.match(/`\w+` pattern/g)).toEqual(['`key_files` pattern']);
});

test('carry hands a path from the last success to the next run, pointed at its root', async () => {
  const host = await startHost();
  const [seen, order] = [host.path('seen'), host.file('true', '.sh')];
  const command = `set -e; cat notes/log > ${seen}; test ! -e notes/root || test "$(cat notes/root)" = "$SAL_ROOT/notes"
    echo "$SAL_ROOT/notes" > notes/root; printf x >> notes/log; . ${order}`;
  const cwd = host.workspace({ 'notes/log': '>' });
  const schedule = await addSchedule(host, { carry: ['notes'], steps: [{ command }] }, { cwd, on_failure: 'close' });
  const sees = async (verb) => {
    const { result } = await schedule.run(verb);
    expect(result.changed).toBe(0);
    return readFileSync(seen, 'utf8');
  };
  expect([await sees(), await sees(), await sees('test')]).toEqual(['>', '>x', '>xx']);
  writeFileSync(order, 'false');
  expect(await sees()).toBe('>xx');

  writeFileSync(order, 'true');
  await schedule.change('replace');
  await host.ok('prune', '--keep', '0');
  await host.killDaemon();
  expect([await sees(), await sees()]).toEqual(['>xx', '>xxx']);
  writeFileSync(order, 'rm -r notes');
  expect([await sees(), await sees()]).toEqual(['>xxxx', '']);
  expect(readFileSync(join(cwd, 'notes/log'), 'utf8')).toBe('>');
});
