import { existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runAudit } from '../../dist/audit/graph/audit.js';
import { disablePlugin, enablePlugin } from '../../dist/audit/graph/manage-plugins.js';
import { renderGraph } from '../../dist/audit/graph/render.js';
import { scanProject } from '../../dist/audit/graph/scan.js';
import { Registry } from '../../dist/audit/plugins/registry.js';
import { pluginEnvironment } from '../../dist/audit/plugins/run-plugins.js';
import { projectRoot, scratchDirectory, writeTree } from '../support/files.ts';
import { createHost, salPath, startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';
import { extension, installPlugin, openProject, writePlugin } from '../support/plugins.ts';

const nodes = { 'agents/a.md': 'Alpha.', 'commands/b.md': 'Ask @a.' };
const forbid = extension('rule', 'forbid', {
  evaluate: `({ nodes }) => nodes.filter(({ name }) => name === 'bad').map(() => ({ message: 'A bad agent.' }))`,
});
const acceptance = [{ key: 'graph', command: [process.execPath, salPath, 'graph', 'check'] }];

async function checked(host, cwd, command, plan = {}) {
  const { occurrence } = await host.run({ steps: [{ key: 'edit', command }], acceptance, ...plan }, cwd);
  const { stdout } = await host.sal('logs', occurrence.id);
  return `${occurrence.reason ?? occurrence.state}\n${stdout}`;
}

test("in a run, the source's plugins judge as they were captured", async () => {
  const host = await startHost();
  const cwd = host.workspace(nodes);
  await installPlugin(host.state, cwd, 'strict', [forbid]);
  const neuter = (top) => `echo 'export default []' > ${top}/.sal/plugins/strict/main.mjs`;
  const [fine, uncaptured] = await Promise.all([
    checked(host, cwd, 'touch agents/good.md; rm -r .sal'),
    checked(host, cwd, 'true', { workspace: { exclude: ['.sal'] } }),
  ]);
  expect(fine).toMatch(/^succeeded/);
  expect(uncaptured).toMatch(/^check_failed.*strict is disabled.*not in the run's capture/s);
  expect(await checked(host, cwd, `touch agents/bad.md; ${neuter('.')}; ${neuter(cwd)}`)).toMatch(
    /^check_failed.*A bad agent/s,
  );
});

test("a run may enable a plugin of its root, but can't shed the source's that way or through a link", async () => {
  const [state, source, root] = [scratchDirectory(), scratchDirectory(), scratchDirectory()];
  const messages = async (project) => {
    const { SAL_PLUGINS } = pluginEnvironment({ state, source, root, capture: null });
    const registry = await Registry.open({ state, project, timeoutMs: 30_000, run: JSON.parse(SAL_PLUGINS) });
    return (await scanProject({ registry, rules: {} })).graph.issues.map(({ message }) => message);
  };
  writePlugin(source, 'strict', [forbid]);
  await installPlugin(state, writeTree(root, { 'agents/bad.md': '' }), 'strict', [forbid]);
  expect(await messages(root)).toEqual(['A bad agent.']);
  await installPlugin(state, source, 'strict', [forbid]);
  expect(await messages(root)).toEqual([expect.stringMatching(/strict is disabled.*check is incomplete/)]);

  await installPlugin(state, join(source, 'sub'), 'inner', [forbid]);
  symlinkSync('agents', join(root, 'sub'));
  expect(await messages(join(root, 'agents'))).toEqual([
    expect.stringMatching(/inner.*incomplete.*replaced by a link/),
  ]);
});

test('a rule that is added to an enabled plugin is missed when it is lost', async () => {
  const [state, project] = [scratchDirectory(), writeTree(scratchDirectory(), nodes)];
  await installPlugin(state, project, 'mine', [extension('action', 'act')]);
  writePlugin(project, 'mine', [forbid]);
  await openProject(state, project);
  writePlugin(project, 'mine', [forbid], { prelude: 'throw 1' });
  expect((await scanProject(await openProject(state, project))).graph.issues).toMatchObject([{ severity: 'error' }]);
});

test('in a sandbox, a check that lacks an enabled plugin fails', async (context) => {
  needs(context, 'linux', 'bwrap');
  const box = { engine: 'bubblewrap', readable: [projectRoot, join(process.execPath, '../..')] };
  const host = await startHost({ settings: { executors: { box } } });
  const [cwd, other] = [host.workspace(nodes), host.workspace(nodes)];
  await installPlugin(host.state, cwd, 'strict', [forbid]);
  await installPlugin(host.state, other, 'works', [extension('action', 'works')]);
  const [without, unaffected] = await Promise.all(
    [cwd, other].map((each) => checked(host, each, 'true', { executor: 'box' })),
  );
  expect(without).toMatch(/^check_failed.*strict is disabled.*sandbox/s);
  expect(unaffected).toMatch(/^succeeded/);
});

test('a plugin whose rule is lost is an error until it is mended or disabled', async () => {
  const [state, project] = [scratchDirectory(), writeTree(scratchDirectory(), nodes)];
  const options = { state, project, timeoutMs: 30_000 };
  const severities = async () =>
    (await scanProject(await openProject(state, project))).graph.issues.map((issue) => issue.severity);
  await installPlugin(state, project, 'mine', [extension('rule', 'r', { evaluate: '() => process.exit(1)' })]);
  expect([await severities(), await severities()]).toEqual([['error'], ['error']]);
  expect((await runAudit(await openProject(state, project), 'validate-all')).audit.status).toBe('pass');
  writeFileSync(join(project, '.sal/plugins/mine/plugin.json'), '{');
  expect(await severities()).toEqual(['error']);
  disablePlugin(options, 'mine');
  expect(await severities()).toEqual(['warn']);
  const folder = writePlugin(project, 'mine', [], { prelude: 'throw 1' });
  await expect(enablePlugin(options, 'mine')).rejects.toThrow(/load-error/);
  expect(await severities()).toEqual(['warn']);
  const withoutKinds = { version: 1, plugins: { [folder]: { status: 'enabled', reason: null } } };
  writeFileSync(join(state, 'plugins.json'), JSON.stringify(withoutKinds));
  expect(await severities()).toEqual(['error']);
});

test('a fresh clone says which plugin is not enabled, and a mended one how to enable it again', async () => {
  const host = createHost();
  const cwd = host.workspace(nodes);
  const house = (evaluate) =>
    writePlugin(cwd, 'house', [extension('rule', 'house/size', { configurable: true, evaluate })]);
  const check = (...args) => host.sal('graph', 'check', '--strict', ...args, { cwd });
  house('() => process.exit(1)');
  const fresh = await check('--format', 'github');
  expect(fresh.stderr).toMatch(/house is not enabled.*`sal plugins enable house`/);
  expect([fresh.exitCode, fresh.stdout]).toEqual([0, expect.stringMatching(/^::warning title=plugin-not-enabled/)]);
  await enablePlugin({ state: host.state, project: cwd, timeoutMs: 30_000 }, 'house');
  await scanProject(await openProject(host.state, cwd));
  house(`(_, { config }) => [{ nodes: ['agents/a.md'], line: 1, message: 'Over ' + config.most }]`);
  for (const { stdout } of await Promise.all([check(), host.sal('plugins', 'doctor', { cwd })])) {
    expect(stdout).toContain('run `sal plugins enable house`');
  }
  await host.ok('plugins', 'enable', 'house', { cwd });
  await host.ok('config', 'set', 'rules.house/size', '{"most": 200}');
  expect(await check()).toMatchObject({
    exitCode: 1,
    stderr: '',
    stdout: expect.stringContaining('agents/a.md:1: Over 200'),
  });
});

test('every kind but the detector gets storage, and an adapter may take over a folder of notes', async () => {
  const [state, project] = [scratchDirectory(), writeTree(scratchDirectory(), { 'notes/a.md': '' })];
  const note = (kind, answer) => `async (_, { store }) => { await store.set('${kind}', 1); return ${answer}; }`;
  const extensions = [
    extension('adapter', 'mine', { classify: note('adapter', '"note"') }),
    extension('detector', 'd', {
      detect: '(_, context) => [{ kind: "references", target: "sees " + Object.keys(context) }]',
    }),
    extension('rule', 'r', { evaluate: note('rule', '[]') }),
    extension('action', 'act', { accepts: note('accepts', 'true'), run: note('run', 'clean') }),
    extension('audit', 'all', { composes: [{ kind: 'action', id: 'act' }], report: note('audit', '{}') }),
    extension('renderer', 'keys', {
      render: 'async (_, { store }) => String((await store.list()).map(({ key }) => key))',
    }),
  ];
  await installPlugin(state, project, 'mine', extensions, { storage: { mode: 'kv' } });
  const opened = await openProject(state, project);
  await runAudit(opened, 'all');
  expect((await renderGraph(opened, 'mine', [])).text).toBe('accepts,adapter,audit,rule,run');
  expect((await scanProject(opened)).graph).toMatchObject({
    nodes: [{ adapter: 'mine' }],
    links: [{ target: 'sees ' }],
  });

  rmSync(join(state, 'plugin-data'), { recursive: true });
  await installPlugin(state, project, 'mine', [extension('rule', 'r')], { storage: { mode: 'kv' } });
  await scanProject(await openProject(state, project));
  expect(existsSync(join(state, 'plugin-data'))).toBe(false);
});

test('plugins new writes a plugin that works, and each kind of its extensions is listed', async () => {
  const host = createHost();
  const cwd = host.workspace({ ...nodes, 'plan.mine.md': 'See [[a]] and [[nothing]].' });
  expect((await host.ok('plugins', 'new', 'mine', { cwd })).plugin.status).toBe('disabled');
  await host.ok('plugins', 'enable', 'mine', { cwd });
  const kinds = ['adapter', 'detector', 'rule', 'action', 'audit', 'renderer'];
  const [again, misnamed, single, ...lists] = await Promise.all([
    host.json('plugins', 'new', 'mine', { cwd }),
    host.json('plugins', 'new', '../out', { cwd }),
    host.ok('plugins', 'new', 'single', '--kind', 'audit', { cwd }),
    ...kinds.map((kind) => host.ok(`${kind}s`, 'list', { cwd })),
  ]);
  expect([again.error.code, misnamed.error.code]).toEqual(['conflict', 'invalid_input']);
  expect(single.files).toEqual(['audit.mjs', 'audit.schema.json', 'plugin.json']);
  expect(lists.map(({ items }) => items.at(-1).id)).toEqual(kinds.map((kind) => `mine/${kind}`));
  await enablePlugin({ state: host.state, project: cwd, timeoutMs: 30_000 }, 'single');
  const project = await openProject(host.state, cwd);
  expect(await runAudit(project, 'mine/audit')).toMatchObject({
    audit: { status: 'pass' },
    report: { messages: ['agents/a.md has no description.'] },
  });
  expect((await scanProject(project)).graph.links).toContainEqual(
    expect.objectContaining({ detector: 'mine/detector' }),
  );
  expect((await renderGraph(project, 'mine-lines', ['kind=note'])).text).toBe('["note","plan.mine.md"]\n');
});

test('graph export writes the filtered graph with its reports, and graph check annotates', async () => {
  const host = await startHost();
  const cwd = host.workspace({ ...nodes, 'commands/c.md': '\n[x](gone.md)', 'notes/\x7f.md': '' });
  await host.ok('plugins', 'new', 'mine', '--kind', 'action', { cwd });
  await enablePlugin({ state: host.state, project: cwd, timeoutMs: 30_000 }, 'mine');
  await host.client.mutate('queue.submit_all', { cwd, action: 'mine/action' });
  await host.sal('queue', 'run', '--all', { cwd });
  const file = host.path('graph.json');
  const [printed, , drawn, unwritable, check, plain] = await Promise.all([
    host.ok('graph', 'export', '--filter', 'kind=agent', { cwd }),
    host.ok('graph', 'export', '--filter', 'kind=agent', '--output', file, { cwd }),
    host.sal('graph', 'export', '--format', 'dot', { cwd }),
    host.json('graph', 'export', '--output', join(file, 'under'), { cwd }),
    host.sal('graph', 'check', '--format', 'github', { cwd }),
    host.sal('graph', 'export', { cwd }),
  ]);
  expect(JSON.parse(plain.stdout).nodes.at(-1).path).toBe('notes/\x7f.md');
  expect(printed).toMatchObject({
    schemaVersion: 1,
    nodes: [{ path: 'agents/a.md' }],
    reports: [{ node: 'agents/a.md', action: 'mine/action', stale: false, report: { words: 1 } }],
  });
  expect(printed).toMatchObject(JSON.parse(readFileSync(file, 'utf8')));
  expect(drawn.stdout).toMatch(/^digraph/);
  expect(unwritable.exitCode).toBe(2);
  expect(check.exitCode).toBe(1);
  expect(check.stdout).toMatch(
    /^::error file=commands\/c.md,line=2,title=broken-ref::commands\/c.md:2 refers to gone.md/,
  );
});
