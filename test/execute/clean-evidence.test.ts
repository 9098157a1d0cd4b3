import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startHost } from '../support/host.ts';
import { oneStep } from '../support/plans.ts';

const changed = ({ result }) => result.changes.map(({ path }) => path);
const checking = (command) => ({ acceptance: [{ key: 'suite', command }] });

test('a patched dependency is in every summary, and fails a clean verification', async () => {
  const host = await startHost();
  const source = host.workspace({ '.gitignore': 'deps\n', 'deps/lib.sh': 'false\n' });
  const patch = ['--check', 'sh deps/lib.sh', '--', 'sh', '-c', 'touch deps/a; echo true > deps/lib.sh'];
  const summary = '2 ignored files changed, outside the result: deps/lib.sh, deps/a';
  expect(await host.sal('run', '--cwd', source, ...patch)).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining(summary),
  });
  const [item] = (await host.client.query('inbox.list', { all: true })).items;
  expect(item.detail).toBe(summary);
  expect((await host.ok('inbox')).items).toEqual([item]);
  expect(await host.json('inbox', 'lsit')).toMatchObject({ exitCode: 2, error: { message: "unknown command 'lsit'" } });
  expect((await host.sal('status', item.occurrence_id)).stdout).toContain(summary);

  const { occurrence } = await host.json('run', '--cwd', source, '--verify', 'clean', ...patch);
  expect(occurrence).toMatchObject({
    reason: 'check_failed',
    message: 'Check "check-1" exited with 1 in a clean root.',
  });
  expect(readdirSync(join(host.state, 'tmp')).filter((name) => name.startsWith('clean'))).toEqual([]);
});

test('only ignored files that changed after `setup` are told of, also across a restart', async () => {
  const host = await startHost();
  const source = host.workspace({ '.gitignore': 'deps\n', 'deps/old': '1\n', 'deps/stale': '' });
  const setup = 'cd deps; touch kept patched gone; echo 2 > old; rm stale';
  const run = async (plan) => (await host.run({ setup, ...oneStep('true'), ...plan }, source)).occurrence;
  expect(await run({ when: 'false' })).toMatchObject({ state: 'skipped', result: { ignored_changed: 0 } });
  expect(await run({ setup: `${setup}; false` })).toMatchObject({ state: 'failed', result: { ignored_changed: 0 } });

  const flag = host.path('flag');
  const patch = 'cd deps; echo x > patched; rm gone; echo 1 > old; touch stale';
  const { id, result } = await run(oneStep(`test -e ${flag} || { touch ${flag}; exit 1; }; ${patch}`));
  expect(result.ignored_changed).toBe(0);
  await host.ok('prune', '--keep', 0);
  const baselines = () => readdirSync(join(host.state, 'cache')).filter((name) => name.endsWith('.baseline'));
  expect(baselines()).toEqual([`${id}.baseline`]);
  await host.restart();
  expect((await host.ok('continue', id)).occurrence.id).toBe(id);
  expect((await host.wait(id)).occurrence.result.ignored_changes).toEqual([
    { path: 'deps/gone', change: 'deleted' },
    { path: 'deps/old', change: 'modified' },
    { path: 'deps/patched', change: 'modified' },
    { path: 'deps/stale', change: 'added' },
  ]);
});

test.for([
  ['a script that names the first root', 'echo true > deps/lib.sh; echo "sh $PWD/deps/lib.sh" > main.sh'],
  ['a link into the first root', 'echo true > deps/lib.sh; ln -sf $PWD/deps/lib.sh main.sh'],
  ['a relative link to there', 'echo true > deps/lib.sh; ln -sf ../../roots/$SAL_OCCURRENCE_ID/deps/lib.sh main.sh'],
  ['a build that looks up to date', 'echo false > main.sh; touch -d 2001-01-01 main.sh'],
])('%s does not help a clean verification pass', async ([, command]) => {
  const host = await startHost();
  const source = host.workspace({ '.gitignore': 'deps\n', 'main.sh': 'true\n', 'deps/lib.sh': 'false\n' });
  const plan = { ...oneStep(command), ...checking('test main.sh -ot .gitignore || sh main.sh'), verify: 'clean' };
  const { occurrence } = await host.run(plan, source);
  expect(occurrence).toMatchObject({ reason: 'check_failed', message: expect.stringContaining('exited with 1') });
});

test('a clean root gets `setup` after the result, and its checks still see the result', async () => {
  const host = await startHost();
  const source = host.workspace({ '.gitignore': 'deps\n', lock: '1\n', gone: '' });
  const plan = {
    setup: 'mkdir deps; cp lock deps/version; echo template > config; touch gone',
    ...oneStep('echo 2 > lock; echo mine > config; rm gone'),
    verify: 'clean',
  };
  const check = 'grep 2 deps/version && grep mine config && test ! -e gone';
  const { occurrence } = await host.run({ ...plan, ...checking(check) }, source);
  expect(occurrence.state).toBe('succeeded');
  expect(changed(occurrence)).toEqual(['config', 'gone', 'lock']);

  const rewriting = await host.run({ ...plan, ...checking('echo 3 > lock') }, source);
  expect(rewriting.occurrence.message).toContain('rewrote files of the result: lock');
  const unset = await host.run({ ...plan, setup: 'test -e gone', ...checking('true') }, source);
  expect(unset.occurrence).toMatchObject({ reason: 'setup_failed', message: 'Setup exited with 1 in a clean root.' });
});

test("a step's own check doesn't stand for a clean verification that never ran", async () => {
  const host = await startHost();
  const steps = [{ command: 'rm a.txt', checks: ['suite'] }];
  const { task } = await host.run({ setup: 'test -e a.txt', steps, ...checking('true'), verify: 'clean' });
  const { occurrence } = await host.ok('tasks', 'finish', task.id, '--exception-reason', 'by hand');
  expect(occurrence.exception.missing).toEqual(['Check "suite" has not run on the result.']);
});

test('`only` lists all that may change', async () => {
  const host = await startHost();
  const source = host.workspace({ '.gitignore': '*.log\n', 'src/a': '', 'test/a': '' });
  const run = async (command) =>
    (await host.json('run', '--cwd', source, '--only', 'src/**', '--', 'sh', '-c', command)).occurrence;
  expect((await run('touch src/b build.log; rm src/a')).state).toBe('succeeded');
  expect((await run('mkdir .pytest_cache; touch .pytest_cache/README.md')).result.changed).toBe(0);
  expect(await run('touch src/b new; rm test/a')).toMatchObject({
    reason: 'protected_changed',
    result: { protected_changes: ['new', 'test/a'] },
  });
  expect((await host.run({ ...oneStep('touch new'), only: [] }, source)).occurrence.reason).toBe('protected_changed');
  await expect(host.run({ ...oneStep('true'), only: ['src', '!src/a'] }, source)).rejects.toThrow("can't be negated");
  for (const needing of [{ only: ['src'] }, { verify: 'clean' }]) {
    const params = { cwd: source, name: 'here', source: 'in-place', plan: { ...oneStep('true'), ...needing } };
    await expect(host.client.mutate('schedules.add', params)).rejects.toThrow('needs a capture');
  }
});

test('`protect` guards the ignored files that it names, and lets caches be written elsewhere', async () => {
  const host = await startHost();
  const source = host.workspace({
    '.gitignore': 'node_modules\n.env*\n.cache\ndata/*\n!.gitkeep\n*.key\n',
    'node_modules/a/x.test.js': '',
    'app/node_modules/b/index.js': '',
    'app/(auth)/page.tsx': '',
    'data/.gitkeep': '',
    'data/big': '',
    'keys/live/a.key': '',
    'env/pyvenv.cfg': '',
    'service/pyvenv.cfg': '',
    'service/app.py': '',
    'real/a': '',
    'test/a': '',
  });
  symlinkSync('real', join(source, 'linked'));
  const cases = [
    ['node_modules/**', 'node_modules/a/x.test.js', true],
    ['node_modules/a/*.js', 'node_modules/a/new.js', true],
    ['**/node_modules', 'app/node_modules/b/index.js', true],
    ['.env*', '.env.local', true],
    ['data/**', 'data/big', true],
    ['keys/**', 'keys/live/a.key', true],
    ['app/(auth)/**', 'app/(auth)/page.tsx', true],
    ['**/*.py', 'service/app.py', true],
    ['env', 'env/lib/dep.py', true],
    ['env/**/__pycache__', 'env/lib/__pycache__/dep.pyc', true],
    ['linked/**', 'real/a', true],
    ['.git/hooks/**', '.git/hooks/pre-commit', true],
    ['test/**', 'test/__pycache__/a.pyc', false],
    ['test', 'test/.cache/a', false],
    ['env', 'env/lib/__pycache__/dep.pyc', false],
    ['node_modules/**', 'node_modules/.vite/vitest/results.json', false],
    ['.git', '.git/modules/lib/index', false],
    ['**/*.test.js', 'node_modules/a/x.test.js', false],
  ];
  for (const [pattern, path, isGuarded] of cases) {
    const plan = { ...oneStep(`mkdir -p "$(dirname '${path}')"; echo x >> '${path}'`), protect: [pattern] };
    const { result } = (await host.run(plan, source)).occurrence;
    expect(result.protected_changes, pattern).toEqual(isGuarded ? [path] : []);
  }
});

test('`protect` guards the files that its links lead to, unless a tool made the links', async () => {
  const host = await startHost();
  const source = host.workspace({ 'shared/a.py': '', 'lib/cli.js': '', 'test/b': '', 'node_modules/.bin/b': '' });
  symlinkSync('a.py', join(source, 'shared/alias.py'));
  symlinkSync('../shared/alias.py', join(source, 'test/conftest.py'));
  symlinkSync('../../lib/cli.js', join(source, 'node_modules/.bin/cli'));
  const plan = { ...oneStep('echo x | tee test/conftest.py lib/cli.js'), protect: ['test/**', 'node_modules'] };
  expect((await host.run(plan, source)).occurrence.result.protected_changes).toEqual(['shared/a.py']);
});

test('`setup` and checks may fill a protected ignored directory, and steps may not change what they made', async () => {
  const host = await startHost();
  const source = host.workspace({ '.gitignore': 'deps\n' });
  const run = async (command) => {
    const steps = [{ command, checks: ['suite'] }, { command: 'true' }];
    const plan = {
      setup: 'mkdir deps; touch deps/a deps/b',
      steps,
      ...checking('echo $$ > deps/cache'),
      protect: ['deps'],
    };
    return (await host.run(plan, source)).occurrence;
  };
  expect((await run('touch new')).state).toBe('succeeded');
  expect((await run('echo patched > deps/a')).result.protected_changes).toContain('deps/a');
  expect((await run('rm deps/b')).reason).toBe('protected_changed');
});

test('a `protect` or `only` pattern that matches nothing is warned of', async () => {
  const host = await startHost();
  const plan = { ...oneStep('true'), protect: ['a.txt', 'tests/**'] };
  const { warnings } = await host.client.mutate('jobs.submit', { cwd: host.workspace(), plan });
  expect(warnings).toEqual(['The `protect` pattern "tests/**" matches no path of the workspace.']);

  const warningsFor = async (only, deliverables = []) =>
    (
      await host.client.mutate('jobs.submit', {
        cwd: host.workspace(),
        plan: { ...oneStep('true'), only, deliverables },
      })
    ).warnings;
  const ofSource = ['The `only` pattern "src" matches no path of the workspace.'];
  expect(await warningsFor(['src'])).toEqual(ofSource);
  expect(await warningsFor(['src', 'a.txt'], ['a.txt'])).toEqual(ofSource);
  expect(await warningsFor(['a.txt', 'NEWS.md'])).toEqual([]);
  expect(await warningsFor(['out', 'site/*.html'], ['out/report.md', 'site'])).toEqual([]);
  expect(await warningsFor([])).toEqual([]);
});

test("a check's file joins the result when a step writes it again, and otherwise no later round sees it", async () => {
  const host = await startHost();
  const { occurrence } = await host.run({
    steps: [{ command: 'true', checks: ['write'] }, { command: 'cat report && echo same > out.txt && touch done' }],
    acceptance: [{ key: 'write', command: 'test ! -e report && touch report && echo same > out.txt' }],
  });
  expect(occurrence.state).toBe('succeeded');
  expect(changed(occurrence)).toEqual(['done', 'out.txt']);
});

test('a value that a run was given stays out of its artifacts after it is rotated and the daemon restarts', async () => {
  const host = await startHost();
  const [old, gate] = ['the-old-value', host.gate()];
  await host.sal('secrets', 'set', 'TOKEN', { input: old });
  const { id } = await host.submit({ ...oneStep(`${gate.command}; echo "key=$TOKEN" > leak`), secrets: ['TOKEN'] });
  await host.output(id, /waiting/);
  await host.sal('secrets', 'set', 'TOKEN', { input: 'a-new-value' });
  await gate.open();
  const refusal = expect.stringContaining('leak holds the value of the secret TOKEN');
  expect((await host.wait(id)).occurrence).toMatchObject({ reason: 'result_unsaved', message: refusal });

  await host.killDaemon();
  expect((await host.json('diff', id)).error.message).toEqual(refusal);
  const files = readdirSync(host.state, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const holders = files.filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes(old));
  expect(holders.map(({ name }) => name)).toEqual(['leak']);
});
