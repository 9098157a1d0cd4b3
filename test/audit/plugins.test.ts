import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runAudit } from '../../dist/audit/graph/audit.js';
import { disablePlugin, examinePlugins } from '../../dist/audit/graph/manage-plugins.js';
import { renderGraph } from '../../dist/audit/graph/render.js';
import { scanProject } from '../../dist/audit/graph/scan.js';
import { loadReportSchema, reportChecker } from '../../dist/audit/plugins/report-schemas.js';
import { projectRoot, scratchDirectory, writeTree } from '../support/files.ts';
import { createHost, startHost } from '../support/host.ts';
import { cleanReport, deathOf, extension, installPlugin, openProject, writePlugin } from '../support/plugins.ts';

const nodes = { 'agents/a.md': '---\nteam: red\n---\nbody of a', 'commands/b.md': 'body of b, for @a' };
const prompt = { mode: 'invocation-template', run: undefined, promptTemplateRef: 'p.txt', expectedDurationSeconds: 5 };

function place(files = nodes) {
  const [state, project] = [scratchDirectory(), writeTree(scratchDirectory(), files)];
  return {
    state,
    project,
    install: (...plugin) => installPlugin(state, project, ...plugin),
    open: (rules) => openProject(state, project, rules),
  };
}

test('the example plugin runs end to end', async () => {
  const host = await startHost();
  const cwd = host.workspace({ 'wiki/index.md': 'See [[Setup]].', 'wiki/setup.md': 'one two', 'wiki/lost.md': '' });
  cpSync(join(projectRoot, 'docs/example-plugin'), join(host.state, 'plugins/wiki'), { recursive: true });
  const { plugin } = await host.ok('plugins', 'enable', 'wiki', { cwd });
  expect(plugin.extensions.map(({ kind }) => kind)).toEqual([
    'adapter',
    'detector',
    'rule',
    'action',
    'audit',
    'renderer',
  ]);
  const [audit, rendered, shown] = await Promise.all([
    host.json('audit', 'run', 'wiki/tidy', { cwd }),
    host.sal('graph', 'render', '--format', 'pairs', { cwd }),
    host.ok('actions', 'show', 'wiki/growth', { cwd }),
  ]);
  expect(audit).toMatchObject({ exitCode: 10, report: { untidy: ['wiki/lost.md'] } });
  expect(rendered.stdout).toBe('["wiki/index.md","wiki/setup.md"]\n');
  expect(shown.action).toMatchObject({ plugin: 'wiki', mode: 'local' });

  const growth = async () => {
    const { entry } = await host.client.mutate('queue.submit', { cwd, action: 'wiki/growth', node: 'wiki/setup.md' });
    await host.client.mutate('queue.run', { cwd });
    return (await host.client.query('queue.show', { entry_id: entry.id, wait_ms: 60_000 })).entry.report;
  };
  expect(await growth()).toMatchObject({ words: 2, gained: 2 });
  await host.ok('plugins', 'disable', 'wiki', { cwd });
  await expect(growth()).rejects.toMatchObject({ code: 'not_found' });
  await host.ok('plugins', 'enable', 'wiki', { cwd });
  writeFileSync(join(cwd, 'wiki/setup.md'), 'one two three');
  expect(await growth()).toMatchObject({ words: 3, gained: 1 });
});

test('nothing in a plugin runs until it is enabled, and then only for the project that holds it', async () => {
  const host = createHost();
  const [cwd, other] = [host.workspace(nodes), host.workspace(nodes)];
  const plant = (project) => {
    const marker = host.path('ran');
    writePlugin(project, 'mine', [extension('rule', 'r')], {
      prelude: `fs.writeFileSync(${JSON.stringify(marker)}, '')`,
    });
    return marker;
  };
  const markers = [cwd, other].map(plant);
  const [list] = await Promise.all([
    host.ok('plugins', 'list', { cwd }),
    host.ok('plugins', 'show', 'mine', { cwd }),
    host.ok('plugins', 'doctor', { cwd }),
  ]);
  expect(list.items.map(({ id, status }) => `${id} ${status}`)).toEqual(['builtin enabled', 'mine disabled']);
  expect(markers.map(existsSync)).toEqual([false, false]);
  await host.ok('plugins', 'enable', 'mine', { cwd });
  await scanProject(await openProject(host.state, other));
  expect(markers.map(existsSync)).toEqual([true, false]);
});

const migration = (sql) => ({ storage: { mode: 'dedicated', migrations: ['1.sql'] }, files: { '1.sql': sql } });

test.each([
  ['incompatible-spec', /specCompat/, extension('rule', 'r'), { specCompat: '^9.0.0' }],
  ['invalid-manifest', /not JSON/, extension('rule', 'r'), { files: { 'plugin.json': '{' } }],
  ['invalid-manifest', /id: must be kebab/, extension('rule', 'r'), { files: { 'plugin.json': '{"id": "Bad"}' } }],
  ['invalid-manifest', /storage/, extension('rule', 'r'), { storage: { mode: 'kv', migrations: ['1.sql'] } }],
  ['invalid-manifest', /unknown field defaultSeverty/, extension('rule', 'r', { defaultSeverty: 'warn' })],
  ['invalid-manifest', /kebab-case/, extension('rule', 'Not_Kebab')],
  ['invalid-manifest', /cover every kind/, extension('adapter', 'a', { emits: ['note', 'hook'] })],
  ['invalid-manifest', /action gone/, extension('adapter', 'a', { defaultRefreshAction: { note: 'gone' } })],
  ['invalid-manifest', /only local/, extension('audit', 'a', { composes: [{ kind: 'action', id: 'summarize' }] })],
  ['invalid-manifest', /forbidden/, extension('action', 'a', { promptTemplateRef: 'p.txt' })],
  ['invalid-manifest', /expectedDuration/, extension('action', 'a', { ...prompt, expectedDurationSeconds: undefined })],
  ['invalid-manifest', /\{\{nonce\}\}/, extension('action', 'a', prompt), { files: { 'p.txt': '{{nonce}}' } }],
  ['invalid-manifest', /no such file/, extension('action', 'a', { reportSchemaRef: 'gone.json' })],
  [
    'invalid-manifest',
    /may not use ATTACH/,
    extension('rule', 'r'),
    migration(`SELECT 1; /* */ attach ':memory:' AS o`),
  ],
  ['load-error', /format dot/, extension('renderer', 'r', { format: 'dot' })],
  ['load-error', /rule id broken-ref/, extension('rule', 'broken-ref')],
  ['load-error', /no function detect/, extension('detector', 'd', { detect: undefined })],
  [
    'load-error',
    /named for the kind audit/,
    '',
    { extensions: ['audit.mjs'], files: { 'audit.mjs': `export default ${extension('rule', 'r')}` } },
  ],
  ['load-error', /boom/, extension('rule', 'r'), { prelude: `throw new Error('boom')` }],
  [
    'load-error',
    /does not export the rule/,
    extension('rule', 'r', { entry: 'code.mjs' }),
    { files: { 'code.mjs': `export default { kind: 'detector' }` } },
  ],
])('refuses a plugin as %s: %s', async (status, message, source, options) => {
  const refusal = await place()
    .install('bad', [source], options)
    .catch((error) => error);
  expect(refusal).toMatchObject({
    code: 'invalid_input',
    details: { status },
    message: expect.stringMatching(message),
  });
});

test('extensions see what they declared, and are held to it', async () => {
  const { install, open } = place({ ...nodes, 'agents/both.md': '', 'odd.md': '' });
  const tell = (what) => `(graph, { config }) => [{ message: JSON.stringify(${what}) }]`;
  const seen = '({ frontmatter, body }) => [{ kind: "references", target: "saw " + frontmatter.team + "|" + body }]';
  await install('mine', [
    extension('adapter', 'mine/greedy', {
      roots: ['vault/**'],
      classify: `({ path }) => ({ 'agents/both.md': 'note', 'odd.md': 'hook' })[path]`,
    }),
    extension('detector', 'head', { scope: 'frontmatter', preconditions: ['frontmatter.team=red'], detect: seen }),
    extension('detector', 'text', { scope: 'body', preconditions: ['kind=agent', 'moon=full'], detect: seen }),
    extension('detector', 'liar', {
      preconditions: ['kind=agent'],
      detect: '() => [{ kind: "invokes", target: "x" }]',
    }),
    extension('rule', 'open', { configurable: true, consumes: 'nodes', evaluate: tell('[config, graph.links]') }),
    extension('rule', 'closed', { consumes: 'links', evaluate: tell('[config, graph.nodes]') }),
    extension('rule', 'stray', { evaluate: `() => [{ rule_id: 'undeclared', severity: 'info', message: 'kept' }]` }),
    extension('renderer', 'whole', { supportsFilter: false }),
    extension('renderer', 'hooks', { format: 'hooks', preconditions: ['kind=hook'] }),
  ]);
  const project = await open({ open: { most: 3 }, closed: { most: 3 } });
  const { graph } = await scanProject(project);
  expect(graph.nodes.map(({ path }) => path)).toEqual(Object.keys(nodes));
  expect(graph.links.filter(({ confidence }) => confidence === 'low').map(({ target }) => target)).toEqual([
    'saw red|',
    'saw undefined|body of a',
  ]);
  const messages = graph.issues.filter(({ rule_id }) => rule_id === 'found').map(({ message }) => message);
  expect(messages).toEqual(['[{"most":3},[]]', '[{},[]]']);
  expect([...new Set(graph.issues.map(({ rule_id }) => rule_id))]).toEqual([
    'adapter-ambiguous',
    'found',
    'adapter-kind-violation',
    'detector-kind-violation',
    'precondition-unknown',
    'rule-id-violation',
    'broken-ref',
    'undeclared',
  ]);
  await expect(renderGraph(project, 'mine', ['kind=agent'])).rejects.toMatchObject({ exitCode: 2 });
  await expect(renderGraph(project, 'hooks', [])).rejects.toThrow(/preconditions/);
  expect((await examinePlugins(project)).warnings.join()).toContain('roots of the adapter mine/greedy');
});

test('an audit runs its steps in order, stops where told, and checks its reports', async () => {
  const { install, open } = place();
  const steps = (failFast) => [
    { kind: 'rule', id: 'two', failFast },
    { kind: 'action', id: 'sloppy' },
  ];
  await install(
    'mine',
    [
      extension('rule', 'two', { evaluate: `() => [{ message: 'first' }, { message: 'second' }]` }),
      extension('action', 'sloppy', { precondition: { kind: ['agent'] }, run: '() => ({ confidence: 2 })' }),
      extension('audit', 'fast', { composes: steps(true), exitCodeMap: { fail: 9 } }),
      extension('audit', 'whole', { composes: steps(false) }),
      extension('audit', 'fine', { exitCodeMap: { pass: 7 } }),
      extension('audit', 'misshapen', { reportSchemaRef: 'list.json' }),
    ],
    { files: { 'list.json': '{"type": "array"}' } },
  );
  const project = await open();
  expect(await runAudit(project, 'fast')).toMatchObject({
    audit: { exit_code: 9, steps: [{ status: 'fail' }, { status: 'skipped' }] },
    issues: [{ message: 'first' }],
  });
  expect(await runAudit(project, 'whole')).toMatchObject({
    audit: { exit_code: 1 },
    issues: [{ message: 'first' }, { message: 'second' }, { rule_id: 'report-invalid', nodes: ['agents/a.md'] }],
  });
  expect((await runAudit(project, 'fine')).audit).toMatchObject({ status: 'pass', exit_code: 7 });
  await expect(runAudit(project, 'misshapen')).rejects.toMatchObject({ exitCode: 2 });
});

test('a plugin that throws, exits or answers nonsense is disabled alone, and leaves no trace in the graph', async () => {
  const { install, open } = place({ ...nodes, 'extra.md': '' });
  await install('sound', [extension('rule', 'sound', { evaluate: `() => [{ message: 'sound' }]` })]);
  await install('throws', [
    extension('adapter', 'extra', { classify: `({ path }) => (path === 'extra.md' ? 'note' : null)` }),
    extension('rule', 'throws', { evaluate: `() => { throw new Error('boom'); }` }),
  ]);
  await install('exits', [extension('detector', 'exits', { detect: '() => process.exit(3)' })]);
  await install('nonsense', [extension('rule', 'nonsense', { evaluate: '() => 5' })]);
  const { graph } = await scanProject(await open());
  expect(graph.nodes.map(({ path }) => path)).toEqual(Object.keys(nodes));
  expect(graph.issues.map(({ severity, message }) => `${severity} ${message.replace(/ is disabled.*/s, '')}`)).toEqual([
    'error sound',
    'error The plugin nonsense',
    'error The plugin throws',
    'warn The plugin exits',
  ]);
  const { healthy, items } = await examinePlugins(await open());
  expect([healthy, Object.fromEntries(items.map(({ id, status }) => [id, status]))]).toEqual([
    false,
    {
      builtin: 'enabled',
      sound: 'enabled',
      throws: 'runtime-error',
      exits: 'runtime-error',
      nonsense: 'runtime-error',
    },
  ]);
});

test('the doctor warns of a rule that answers differently for one graph', async () => {
  const { install, open } = place();
  await install('mine', [
    extension('rule', 'steady'),
    extension('rule', 'dice', { evaluate: '() => [{ message: String(Math.random()) }]' }),
  ]);
  expect((await examinePlugins(await open())).warnings).toEqual([
    expect.stringContaining('dice gave different issues'),
  ]);
});

test('an extension may be an instance of a class', async () => {
  const { install, open } = place();
  const prelude = 'class Rule { evaluate() { return [{ message: this.id }]; } }';
  const fields = extension('rule', 'classy', { evaluate: undefined });
  await install('mine', [`Object.assign(new Rule(), ${fields})`], { prelude });
  expect((await scanProject(await open())).graph.issues).toMatchObject([{ rule_id: 'found', message: 'classy' }]);
});

test('a plugin that needs another is out of use while that one is disabled', async () => {
  const { state, project, install, open } = place();
  await install('base', [extension('rule', 'shared')]);
  await install('user', [extension('audit', 'uses', { composes: [{ kind: 'rule', id: 'shared' }] })]);
  disablePlugin({ state, project }, 'base');
  expect((await open()).registry.plugins.find(({ id }) => id === 'user').status).toBe('invalid-manifest');
});

test('an action that hangs is killed and its plugin disabled, while the daemon goes on', async () => {
  const host = await startHost({ settings: { plugins: { timeoutMs: 3000 } } });
  const cwd = host.workspace(nodes);
  const pidFile = host.path('pid');
  const run = `() => {
    fs.writeFileSync(${JSON.stringify(pidFile)}, String(process.pid));
    process.getBuiltinModule('node:child_process').execSync('sleep 600');
  }`;
  await installPlugin(host.state, cwd, 'stuck', [extension('action', 'stuck', { run })]);
  await host.client.mutate('queue.submit_all', { cwd, action: 'stuck' });
  const { entry } = await host.client.mutate('queue.run', { cwd });
  expect((await host.run({ steps: [{ key: 'other', command: 'true' }] })).occurrence.state).toBe('succeeded');
  const ended = await host.client.query('queue.show', { entry_id: entry.id, wait_ms: 60_000 });
  expect(ended.entry).toMatchObject({ reason: 'runner-error', error: expect.stringMatching(/stuck was disabled/) });
  await deathOf(Number(readFileSync(pidFile, 'utf8')));
  expect((await host.ok('plugins', 'show', 'stuck', { cwd })).plugin.status).toBe('timeout');
  expect((await host.client.mutate('queue.run', { cwd })).entry).toBeNull();
  expect((await host.client.query('queue.status', { cwd })).counts).toMatchObject({ queued: 1, failed: 1 });
});

test('a report schema may extend the base through other files, and is never fetched', async () => {
  const directory = writeTree(scratchDirectory(), {
    'top.json': JSON.stringify({ $id: 'https://example.invalid/s/top.json', $ref: 'middle.json', required: ['a'] }),
    'middle.json': JSON.stringify({ $ref: '../report-base.schema.json', properties: { a: { pattern: '^x+$' } } }),
    'remote.json': JSON.stringify({ $ref: 'https://example.invalid/other.json' }),
  });
  const load = (name) => loadReportSchema(name, directory, (path) => readFileSync(path, 'utf8'));
  const check = reportChecker(JSON.parse(JSON.stringify(await load('top.json'))), 'action');
  expect(check({ ...cleanReport, a: 'xx' })).toBeNull();
  expect(check({ ...cleanReport, a: 'y' })).toMatch(/pattern/);
  expect(check({ a: 'xx' })).toMatch(/confidence/);
  await expect(load('remote.json')).rejects.toThrow(/never fetched/);
});

test('an invalid report is refused in words that say how to mend it', () => {
  const root = { properties: { confidence: true, safety: true }, additionalProperties: false };
  const check = reportChecker({ root, referenced: {} }, 'action');
  const safety = { injectionDetected: false, contentQuality: 'Clean' };
  expect(check({ ...cleanReport, safety })).toContain('["clean","suspicious","malformed"]');
  expect(check({ ...cleanReport, remarks: '' })).toContain('"remarks"');
  expect(check('{"confidence": 1,}')).toMatch(/not a JSON object .*position 17/);
});
