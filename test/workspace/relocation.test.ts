import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commitAll, git, scratchDirectory, writeTree } from '../support/files.ts';
import { startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';
import { oneStep } from '../support/plans.ts';

const define = (host, cwd, plan, params = {}) => host.client.mutate('jobs.submit', { cwd, plan, ...params });

function script(directory, path, text) {
  chmodSync(join(writeTree(directory, { [path]: `#!/bin/sh\n${text}\n` }), path), 0o555);
}

test('generated files are pointed at the root with their modes and mtimes, and the rest are named', async () => {
  const host = await startHost();
  const source = host.path('source');
  const text = `top=${source}\n`;
  const generated = ['ignored/a', 'env/pyvenv.cfg', 'env/bin/activate', 'node_modules/.bin/tool'];
  writeTree(source, { '.gitignore': 'ignored\n', 'ignored/kept': text, 'env/kept': text, notes: text });
  git(commitAll(source), 'add', '-f', 'ignored/kept');
  writeTree(source, { ...Object.fromEntries(generated.map((path) => [path, text])), 'ignored/binary': `\0${text}` });
  chmodSync(join(source, 'ignored/a'), 0o444);
  utimesSync(join(source, 'ignored/a'), 1e9, 1e9);

  const accepted = await define(host, source, { ...oneStep('echo more >> env/kept; false'), protect: generated });
  const { root, result } = (await host.wait(accepted.occurrence.id)).occurrence;
  for (const path of generated) {
    expect(readFileSync(join(root, path), 'utf8'), path).toBe(`top=${root}\n`);
  }
  expect(statSync(join(root, 'ignored/a'))).toMatchObject({ mode: 0o100444, mtimeMs: expect.closeTo(1e12, 2) });
  expect(result).toMatchObject({ changes: [{ path: 'env/kept' }], ignored_changed: 0, protected_changes: [] });
  expect(accepted.warnings).toEqual([
    expect.stringContaining('in env/kept, ignored/kept, notes (not generated'),
    expect.stringContaining('in ignored/binary (binary'),
  ]);
});

test('a rewritten file that a step changes comes back with the path of the source', async () => {
  const host = await startHost();
  const source = host.path('source');
  writeTree(source, { '.gitignore': 'out\n', 'out/app.pc': `prefix=${source}\n`, 'out/same': source });
  const plan = {
    ...oneStep('echo more >> out/app.pc'),
    deliverables: ['out'],
    acceptance: [{ command: 'grep -x "prefix=$SAL_ROOT" out/app.pc' }],
  };
  await host.run({ ...plan, verify: 'clean' }, source).then(({ occurrence }) => expect(occurrence.reason).toBeNull());
  const { occurrence } = await host.run(plan, source);
  expect(occurrence).toMatchObject({ state: 'succeeded', result: { changes: [{ path: 'out/app.pc' }] } });
  await host.ok('apply', occurrence.id);
  expect(readFileSync(join(source, 'out/app.pc'), 'utf8')).toBe(`prefix=${source}\nmore\n`);
});

test('a tracked file that a build writes again from its settings keeps the path of the source', async () => {
  const host = await startHost();
  const source = host.path('source');
  writeTree(source, { '.gitignore': 'out\n', 'out/top': `${source}\n`, same: `${source}\n`, longer: `${source}\n` });
  const build = 'cp out/top same; (cat out/top; echo more) > longer';
  for (const fields of [{}, { verify: 'clean' }]) {
    const { occurrence } = await host.run({ ...oneStep(build), acceptance: [{ command: build }], ...fields }, source);
    expect(occurrence).toMatchObject({ state: 'succeeded', result: { changes: [{ path: 'longer' }] } });
    expect((await host.sal('diff', occurrence.id)).stdout).toContain(` ${source}\n+more\n`);
  }
});

test("a file that a step makes from a rewritten one names the source in the result, and the root in a check's eyes", async () => {
  const host = await startHost();
  for (const fields of [{}, { verify: 'clean' }]) {
    const source = host.path('source');
    writeTree(source, { '.gitignore': 'out\n', 'out/top': `${source}\n`, tracked: '' });
    const acceptance = [{ command: 'grep -x "$SAL_ROOT" copy && grep -x "$SAL_ROOT" tracked' }];
    const { occurrence } = await host.run({ ...oneStep('tee copy tracked < out/top'), acceptance, ...fields }, source);
    expect(occurrence.state, occurrence.message).toBe('succeeded');
    await host.ok('apply', occurrence.id);
    expect(['copy', 'tracked'].map((path) => readFileSync(join(source, path), 'utf8'))).toEqual([
      `${source}\n`,
      `${source}\n`,
    ]);
  }
});

test("a schedule's root stands alone, though it was staged early and the notes of its capture are lost", async () => {
  const host = await startHost();
  const cwd = host.workspace(Object.fromEntries(Array.from({ length: 70 }, (_, index) => [`file-${index}`, ''])));
  writeTree(cwd, { 'env/pyvenv.cfg': cwd });
  const plan = oneStep('test "$(cat env/pyvenv.cfg)" = "$SAL_ROOT"');
  const { definition } = await host.client.mutate('schedules.add', { cwd, plan, name: 'staged' });
  const artifacts = join(host.state, 'artifacts');
  const notes = readdirSync(artifacts, { recursive: true }).filter((path) => path.includes('mentions'));
  expect(notes).toHaveLength(1);
  rmSync(join(artifacts, notes[0]));
  const schedule = { kind: 'interval', anchor: Date.now() + 1000, every_ms: 3_600_000 };
  await host.client.mutate('schedules.update', { definition_id: definition.id, revision: 1, schedule });
  const { occurrence_id } = await host.event('occurrence.queued');
  expect((await host.wait(occurrence_id)).occurrence).toMatchObject({ state: 'succeeded', result: { changed: 0 } });
});

test("a PATH entry inside the source means the root's", async () => {
  const host = await startHost();
  const source = host.workspace();
  script(source, 'bin/verify', 'true');
  const link = host.path('link');
  symlinkSync(source, link);
  const plan = { ...oneStep('chmod u+w bin/verify; echo false >> bin/verify'), acceptance: [{ command: 'verify' }] };
  const withBin = (top) => ({ PATH: `${top}/bin:${process.env.PATH}` });
  for (const [fields, environment] of [
    [{}, withBin(source)],
    [{ verify: 'clean' }, withBin(link)],
    [{ env: withBin(source) }],
  ]) {
    const { occurrence } = await host.run({ ...plan, ...fields }, source, { environment });
    expect(occurrence.message).toContain('exited with 1');
  }
});

test('a PATH entry that the capture leaves out is warned of, unless `setup` may make it', async () => {
  const host = await startHost();
  const source = host.workspace({ 'bin/tool': '', '.venv/bin/tool': '', '.salignore': '.venv\n' });
  const environment = { PATH: `${source}/bin:${source}/.venv/bin:${source}/absent:${source}:${process.env.PATH}` };
  const warningsOf = async (plan) => (await define(host, source, plan, { environment })).warnings;
  expect(await warningsOf(oneStep('true'))).toEqual([expect.stringMatching(/^\.venv\/bin is on PATH but not in/)]);
  expect(await warningsOf({ ...oneStep('true'), setup: 'true' })).toEqual([]);
});

test('a schedule keeps the tools of a link on PATH that went with its shell', async () => {
  const host = await startHost();
  const [installed, link] = [host.path('installed'), host.path('shell')];
  script(installed, 'bin/tool', 'echo found');
  symlinkSync(installed, link);
  const environment = { PATH: `${link}/bin:${process.env.PATH}` };
  await host.client.mutate('schedules.add', {
    cwd: host.workspace(),
    plan: oneStep('tool'),
    name: 'nightly',
    environment,
  });
  rmSync(link);
  await host.client.mutate('schedules.replace', { definition_id: 'nightly', source: 'live' });
  const { occurrence } = await host.client.mutate('schedules.run', { definition_id: 'nightly' });
  await host.wait(occurrence.id);
  const retried = await host.client.mutate('occurrences.retry', { occurrence_id: occurrence.id });
  expect((await host.wait(retried.occurrence.id)).occurrence.state).toBe('succeeded');
  expect(await host.output(occurrence.id)).toBe('found\n');
});

test('a plan or an outside Python environment that leads to the source is warned of', async () => {
  const host = await startHost();
  const source = host.workspace();
  const outside = host.workspace({ 'pyvenv.cfg': '', 'lib/python3.12/site-packages/app.pth': `${source}/src\n` });
  const plan = { ...oneStep('true'), env: { PYTHONPATH: source } };
  const { warnings } = await define(host, source, plan, { environment: { PATH: `${outside}/bin:/usr/bin:/bin` } });
  expect(warnings).toEqual([expect.stringContaining('(PYTHONPATH)'), expect.stringContaining(outside)]);
});

test("in a sandbox the root also appears at the source's path", async (context) => {
  needs(context, 'bwrap');
  const host = await startHost({ settings: { executors: { box: { engine: 'bubblewrap' } } } });
  const source = host.path('source');
  writeTree(source, { 'make.sh': `echo made > ${source}/made.txt` });
  const plan = {
    ...oneStep('sh make.sh'),
    executor: 'box',
    verify: 'clean',
    acceptance: [{ command: `cat ${source}/made.txt` }],
  };
  const { occurrence, warnings } = await define(host, source, plan);
  expect(warnings).toEqual([]);
  expect((await host.wait(occurrence.id)).occurrence).toMatchObject({
    state: 'succeeded',
    result: { changes: [{ path: 'made.txt' }] },
  });
  expect(existsSync(join(source, 'made.txt'))).toBe(false);
});

test('a file of the source that a sandbox lists leaves nothing in the root', async (context) => {
  needs(context, 'bwrap');
  const source = writeTree(scratchDirectory(), { '.env': 'KEY=1\n' });
  const box = { engine: 'bubblewrap', readable: [join(source, '.env')] };
  const host = await startHost({ settings: { executors: { box } } });
  const plan = {
    ...oneStep(`cat ${source}/.env`),
    executor: 'box',
    protect: ['.env'],
    workspace: { exclude: ['.env'] },
  };
  const { occurrence } = await host.run(plan, source);
  expect(occurrence).toMatchObject({ state: 'succeeded', result: { changed: 0, ignored_changed: 0 } });
});
