import { createHash } from 'node:crypto';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commitAll, git } from '../support/files.ts';
import { startHost } from '../support/host.ts';
import { oneStep } from '../support/plans.ts';

const changed = ({ occurrence }) => occurrence.result.changes.map(({ path }) => path);

test('two checks that each write a cache both count, and the caches are not part of the result', async () => {
  const host = await startHost();
  const records = await host.run({
    steps: [{ command: 'echo b > a.txt', checks: ['one'] }, { command: 'echo c > c.txt' }],
    acceptance: [
      { key: 'one', command: 'mkdir -p test/.cache && echo $SAL_ATTEMPT_ID > test/.cache/one' },
      { key: 'two', command: 'echo report > report.xml' },
    ],
    protect: ['test'],
  });
  expect(records.occurrence.state).toBe('succeeded');
  expect(changed(records)).toEqual(['a.txt', 'c.txt']);
  const { tree_digest } = records.occurrence.result;
  expect(records.task.receipts).toMatchObject([
    { check_key: 'one', passed: true, tree_digest: expect.not.stringMatching(tree_digest) },
    { check_key: 'one', passed: true, tree_digest },
    { check_key: 'two', passed: true, tree_digest },
  ]);
});

test('a check that rewrites a file of the result fails, and verifying again does not launder it', async () => {
  const host = await startHost();
  const { occurrence, task } = await host.run({
    ...oneStep('true'),
    acceptance: [{ key: 'format', command: 'echo tidy > a.txt' }],
  });
  expect(occurrence).toMatchObject({ state: 'failed', reason: 'check_failed', result: { changed: 0 } });
  expect(occurrence.message).toBe('Check "format" rewrote files of the result: a.txt.');
  await host.ok('tasks', 'verify', task.id);
  expect((await host.wait(occurrence.id)).occurrence).toMatchObject({ state: 'blocked', reason: 'root_changed' });
});

test('every deliverable must come from the steps, and is hashed', async () => {
  const host = await startHost();
  const source = host.workspace({ '.gitignore': 'dist\n' });
  const deliverables = ['dist/app.js', 'docs', '*.md'];
  const build = 'mkdir dist docs; printf app > dist/app.js; touch dist/junk docs/page a.md';
  const built = await host.run({ ...oneStep(build), deliverables }, source);
  expect(built.occurrence.state).toBe('succeeded');
  expect(changed(built)).toEqual(['a.md', 'dist/app.js', 'docs/page']);
  const sha256 = createHash('sha256').update('app').digest('hex');
  expect(built.occurrence.result.deliverables[0]).toEqual({ path: 'dist/app.js', sha256 });

  const faked = await host.run(
    { ...oneStep('ln -s nowhere a.md'), deliverables, acceptance: [{ command: build }] },
    source,
  );
  expect(faked.occurrence).toMatchObject({ state: 'failed', reason: 'deliverable_missing' });
  expect(faked.occurrence.message).toMatch(/dist\/app.js.*docs.*\*\.md/);
});

test.for([
  ['edited', 'echo x >> test/a.js', 'test/a.js'],
  [
    'edited with its size and time kept',
    'cp -p test/a.js t; echo z > test/a.js; touch -r t test/a.js; rm t',
    'test/a.js',
  ],
  ['deleted', 'rm -r test', 'test/a.js'],
  ['made executable', 'chmod +x test/a.js', 'test/a.js'],
  ['added behind a new ignore rule', 'echo test > .gitignore; touch test/.skip', 'test/.skip'],
  ['ignored but named', 'echo KEY=2 > .env', '.env'],
])('a protected file that is %s fails the run', async ([, command, path]) => {
  const host = await startHost();
  const source = host.workspace({ 'test/a.js': 'a\n', '.env': 'KEY=1\n', '.gitignore': '.env\n' });
  const { occurrence } = await host.run({ ...oneStep(command), protect: ['test/**', '.env'] }, source);
  expect(occurrence).toMatchObject({
    state: 'failed',
    reason: 'protected_changed',
    result: { protected_changes: [path] },
  });
});

test('ignored files do not count, unless git tracks them', async () => {
  const host = await startHost();
  const source = host.workspace({
    '.gitignore': '\ufeff*.pyc\r\nvendor/\r\n',
    'vendor/kept.js': '1\n',
    'sub/.gitignore': 'out',
  });
  git(commitAll(source), 'add', '-f', 'vendor/kept.js');
  const command =
    'mkdir -p test/cache target; touch test/cache/a.pyc vendor/new.js sub/out out target/x; echo 2 > vendor/kept.js';
  const records = await host.run(
    { ...oneStep(command), protect: ['test/**'], workspace: { exclude: ['target'] } },
    source,
  );
  expect(records.occurrence.state).toBe('succeeded');
  expect(changed(records)).toEqual(['out', 'vendor/kept.js']);
});

test.for([
  [{ setup: 'touch ready', when: 'test -e ready' }, 'succeeded', null, 1],
  [{ setup: 'exit 3' }, 'failed', 'setup_failed', 0],
  [{ when: 'exit 1' }, 'skipped', 'when', 0],
  [{ when: 'exit 2' }, 'failed', 'when_failed', 0],
  [{ when: ['no-such-program'] }, 'failed', 'when_failed', 0],
])('%j ends as %s', async ([fields, state, reason, runs]) => {
  const host = await startHost();
  const witness = host.witness();
  const { occurrence } = await host.run({ ...oneStep(witness.command), ...fields });
  expect(occurrence).toMatchObject({ state, reason });
  expect(occurrence.resolved_at === null).toBe(state === 'failed');
  expect(witness.count()).toBe(runs);
});

test("a step's own failing check stops the run there", async () => {
  const host = await startHost();
  const { occurrence, task } = await host.run({
    steps: [
      { key: 'first', command: 'true', checks: ['suite'] },
      { key: 'second', command: 'true' },
    ],
    acceptance: [{ key: 'suite', command: 'exit 4' }],
  });
  expect(occurrence.message).toBe('After step "first": Check "suite" exited with 4.');
  expect(task.steps.map(({ state }) => state)).toEqual(['failed', 'pending']);
});

test('verify runs the checks again on the same result; continue adopts a changed root and voids receipts', async () => {
  const host = await startHost();
  const [witness, service] = [host.witness(), host.path('service')];
  const acceptance = [{ command: `test -e ${service}` }, { command: 'test -e fixed' }];
  const { occurrence, task } = await host.run({ ...oneStep(witness.command), acceptance });
  writeFileSync(service, '');
  await host.ok('tasks', 'verify', task.id, '--revision', 1);
  expect((await host.wait(occurrence.id)).occurrence.message).toBe('Check "check-2" exited with 1.');

  writeFileSync(join(occurrence.root, 'fixed'), '');
  await host.ok('tasks', 'verify', task.id, '--revision', 2);
  expect((await host.wait(occurrence.id)).occurrence).toMatchObject({ state: 'blocked', reason: 'root_changed' });
  expect((await host.json('tasks', 'continue', task.id, '--revision', 2)).error.code).toBe('stale_revision');
  await host.ok('tasks', 'continue', task.id, '--revision', 3);
  const done = await host.wait(occurrence.id);
  expect(done.occurrence.state).toBe('succeeded');
  expect(changed(done)).toEqual(['fixed']);
  expect(done.task.receipts.map(({ voided_at }) => voided_at !== null)).toEqual([true, true, true, true, false, false]);
  expect(witness.count()).toBe(1);
});

test('a root that is gone blocks the run, which can still be retried from its capture', async () => {
  const host = await startHost();
  const source = host.workspace();
  const flag = host.path('flag');
  const { occurrence } = await host.run(oneStep(`cat a.txt; test -e ${flag}`), source);
  rmSync(occurrence.root, { recursive: true });
  expect((await host.json('continue', occurrence.id)).occurrence).toMatchObject({
    state: 'blocked',
    reason: 'root_changed',
  });
  writeFileSync(flag, '');
  writeFileSync(join(source, 'a.txt'), 'edited\n');
  expect(await host.sal('retry', occurrence.id)).toMatchObject({ exitCode: 0, stdout: 'a\n' });
  expect((await host.ok('status', occurrence.id)).occurrence.state).toBe('cancelled');
});

test('finish records an exception and what was missing, and is never a plain success', async () => {
  const host = await startHost();
  const plan = {
    steps: [{ key: 'build', command: 'touch half; false' }],
    acceptance: [{ command: 'true' }],
    deliverables: ['app'],
  };
  const { occurrence, task } = await host.run(plan);
  expect((await host.json('tasks', 'verify', task.id)).exitCode).toBe(3);
  expect((await host.json('tasks', 'finish', task.id)).exitCode).toBe(2);
  const finished = await host.ok('tasks', 'finish', task.id, '--revision', 1, '--exception-reason', 'Built by hand');
  expect(finished.occurrence).toMatchObject({ state: 'succeeded_with_exception', result: { changed: 1 } });
  expect(finished.occurrence.exception).toEqual({
    reason: 'Built by hand',
    missing: [
      'Step "build" has not completed.',
      'Check "check-1" has not run on the result.',
      'The deliverable app is missing.',
    ],
  });
  expect((await host.json('wait', occurrence.id)).exitCode).toBe(1);
  expect((await host.json('continue', occurrence.id)).exitCode).toBe(3);
});

test('the step bound holds until an operator extends it, on the record', async () => {
  const host = await startHost();
  const plan = { steps: [{ command: 'touch one' }, { command: 'touch two' }] };
  const { occurrence, task } = await host.run(plan, host.workspace(), { max_steps: 1 });
  expect(occurrence).toMatchObject({ state: 'blocked', reason: 'limit' });
  expect(existsSync(join(occurrence.root, 'two'))).toBe(false);
  const refused = await host.json('tasks', 'continue', task.id, '--revision', 1);
  expect(refused).toMatchObject({
    exitCode: 3,
    error: { code: 'limit', hint: expect.stringContaining('max_steps=2') },
  });
  await host.ok('tasks', 'continue', task.id, '--revision', 1, '--extend', 'max_steps=2');
  expect((await host.wait(occurrence.id)).occurrence.state).toBe('succeeded');
  const { items } = await host.ok('tasks', 'history', task.id);
  expect(items.find(({ type }) => type === 'task.continued').data).toMatchObject({ extend: { max_steps: 2 } });
});

test('running time and verification runs are limits that no restart resets', async () => {
  const host = await startHost();
  const plan = {
    ...oneStep('test -e once || { touch once; sleep 999; }'),
    acceptance: [{ command: 'false' }],
    limits: { runtime_ms: 1500, verification_runs: 1 },
  };
  const { occurrence } = await host.run(plan);
  expect(occurrence).toMatchObject({ state: 'blocked', reason: 'limit' });
  writeFileSync(join(occurrence.root, 'once'), '');
  await host.killDaemon();
  expect((await host.json('continue', occurrence.id)).error.code).toBe('limit');
  expect((await host.json('continue', occurrence.id, '--extend', 'runtime_ms=1s')).exitCode).toBe(2);
  const { task } = await host.json('continue', occurrence.id, '--extend', 'runtime_ms=1h');
  expect(task).toMatchObject({
    reason: 'check_failed',
    limits: { runtime_ms: 3_600_000 },
    charges: { verification_runs: 1 },
  });
  expect(task.charges.runtime_ms).toBeGreaterThanOrEqual(1500);
  expect((await host.json('tasks', 'verify', task.id)).error.code).toBe('limit');
});
