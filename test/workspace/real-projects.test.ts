import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { describeTree, scratchDirectory } from '../support/files.ts';
import { startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';
import { projects } from '../support/projects.ts';

const planOf = (project, step, fields = {}) => ({
  steps: [{ command: project[step] }],
  acceptance: [{ command: project.check }],
  ...fields,
});

async function expectBreakToFail(host, project, source, fields = {}) {
  const before = describeTree(source, { times: true });
  const { occurrence } = await host.run(planOf(project, 'breaks', fields), source);
  expect(occurrence, await host.output(occurrence.id)).toMatchObject({ state: 'failed', reason: 'check_failed' });
  expect(occurrence.message).toContain('exited with');
  expect(describeTree(source, { times: true })).toEqual(before);
}

async function expectRemarkToPass(host, project, source, fields = {}) {
  const { occurrence } = await host.run(planOf(project, 'harmless', fields), source);
  const output = await host.output(occurrence.id);
  expect(occurrence, output).toMatchObject({
    state: 'succeeded',
    result: { changes: [{ path: project.edited, change: 'modified' }] },
  });
  return { id: occurrence.id, output };
}

test.for(Object.keys(projects))('the tools of a %s project work on the root', async (kind, context) => {
  const project = projects[kind];
  needs(context, ...project.needs);
  const host = await startHost();
  const source = host.path('source');
  project.make(source);
  const before = describeTree(source, { times: true });

  await expectBreakToFail(host, project, source);
  await expectBreakToFail(host, project, source, { verify: 'clean' });
  await expectRemarkToPass(host, project, source, { verify: 'clean', protect: ['.venv', 'node_modules'] });
  const { id, output } = await expectRemarkToPass(host, project, source, { only: [project.edited] });
  if (kind === 'cmake') {
    expect(output.match(/Building C object \S+/g)).toEqual(['Building C object CMakeFiles/double.dir/twice.c.o']);
  }

  expect((await host.ok('apply', id)).applied).toBe(1);
  const after = describeTree(source, { times: true });
  const files = Object.keys(after).filter((path) => !after[path].startsWith('40'));
  expect(files.filter((path) => after[path] !== before[path])).toEqual([project.edited]);
  expect(Object.keys(after)).toEqual(Object.keys(before));
});

test("what pnpm installs in a root shares no file with its store, and so none with the source's install", async (context) => {
  const [pnpm] = projects.pnpm.needs;
  needs(context, pnpm);
  const host = await startHost();
  const source = host.workspace({
    '.npmrc': `store-dir=${host.path('store')}\n`,
    'package.json': JSON.stringify({ dependencies: { dep: 'file:dep.tgz' } }),
    'package/package.json': JSON.stringify({ name: 'dep', version: '1.0.0' }),
    'package/index.js': 'original\n',
  });
  const install = `'${pnpm}' install --offline --silent`;
  const env = { PATH: process.env.PATH, HOME: host.directory };
  execFileSync('/bin/sh', ['-ec', `tar -czf dep.tgz package; ${install}`], { cwd: source, env });
  const installed = join(source, 'node_modules/dep/index.js');
  expect(statSync(installed).nlink).toBe(2);

  const steps = [{ command: `${install} && echo patched >> node_modules/dep/index.js` }];
  const { occurrence } = await host.run({ steps, workspace: { exclude: ['node_modules'] } }, source);
  expect(occurrence.state, await host.output(occurrence.id)).toBe('succeeded');
  expect(readFileSync(installed, 'utf8')).toBe('original\n');
});

test("a virtualenv raises no warning, and its bytecode can't lead back to a source as long as the root", async (context) => {
  needs(context, ...projects.python.needs);
  const host = await startHost();
  const source = join(host.directory, 's'.repeat('state/roots/occ_123456789012'.length));
  projects.python.make(source);
  const plan = planOf(projects.python, 'breaks');
  const { occurrence, warnings } = await host.client.mutate('jobs.submit', { cwd: source, plan });
  expect(occurrence.root).toHaveLength(source.length);
  expect(warnings).toEqual([]);
  expect((await host.wait(occurrence.id)).occurrence.reason).toBe('check_failed');
});

test('spaces in the state directory and the source, and a source that was set up through a link, do no harm', async (context) => {
  needs(context, ...projects.cmake.needs);
  const host = await startHost({ state: join(scratchDirectory(), 'Application Support') });
  const [real, link] = [host.path('my disk'), host.path('my link')];
  mkdirSync(real);
  symlinkSync(real, link);
  projects.cmake.make(link);
  await expectBreakToFail(host, projects.cmake, real);
  await expectRemarkToPass(host, projects.cmake, real);
});
