import { existsSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseFilter } from '../../dist/audit/graph/filter.js';
import { findNode } from '../../dist/audit/graph/find-node.js';
import { parseNode } from '../../dist/audit/graph/parse-node.js';
import { renderGraph } from '../../dist/audit/graph/render.js';
import { saveScan } from '../../dist/audit/graph/saved-scan.js';
import { scanProject } from '../../dist/audit/graph/scan.js';
import { scratchDirectory, writeTree } from '../support/files.ts';
import { createHost, salPath, startHost } from '../support/host.ts';
import { openProject } from '../support/plugins.ts';

const open = (files, rules) => openProject(scratchDirectory(), writeTree(scratchDirectory(), files), rules);
const graphOf = async (files, rules) => (await scanProject(await open(files, rules))).graph;
const arrows = ({ links }) => links.map(({ source, kind, target }) => `${source} ${kind} ${target}`);
const findings = ({ issues }) => issues.map(({ severity, rule_id, nodes }) => `${severity} ${rule_id} ${nodes}`);

const sample = {
  '.claude/agents/reviewer.md': '---\nname: reviewer\ntools: Read, Grep\n---\nRun /deploy.\n',
  '.claude/commands/deploy.md': 'Ask @reviewer, and see [the skill](../skills/pdf/SKILL.md).\n',
  '.claude/skills/pdf/SKILL.md': '---\nname: pdf\n---\n# PDF\n',
};

test('a byte-order mark and CRLF change nothing about a node', () => {
  const text = '---\nname: a\ntools: Read\n---\n# Body\n';
  expect(parseNode(`\uFEFF${text.replaceAll('\n', '\r\n')}`)).toEqual(parseNode(text));
  expect(parseNode(text)).toMatchObject({ frontmatter: { name: 'a' }, body: '# Body\n', bodyLine: 5, problem: null });
});

test('the body and the front matter are hashed apart', () => {
  const [base, renamed, rewritten] = ['a\n---\nx', 'b\n---\nx', 'a\n---\ny'].map((end) =>
    parseNode(`---\nname: ${end}`),
  );
  expect([renamed.bodyHash === base.bodyHash, renamed.frontmatterHash === base.frontmatterHash]).toEqual([true, false]);
  expect([rewritten.bodyHash === base.bodyHash, rewritten.frontmatterHash === base.frontmatterHash]).toEqual([
    false,
    true,
  ]);
});

test.each([
  ['tools: Read, Grep', ['Read', 'Grep'], null],
  ['tools: [Read, "Bash(git add *)"]', ['Read', 'Bash(git add *)'], null],
  ['tools: []', [], null],
  ['allowed-tools: Bash(git add:*), Bash(a, b) Read', null, ['Bash(git add:*)', 'Bash(a, b)', 'Read']],
  ['allowedTools:\n  - Read', null, ['Read']],
])('reads the tools of %j', (yaml, tools, allowedTools) => {
  expect(parseNode(`---\n${yaml}\n---\n`)).toMatchObject({ tools, allowedTools });
});

test.each([
  ['---\nname: a\ndescription: Use when: ever\n---\n', /not valid YAML.*line 3/],
  ['---\n- a list\n---\n', /not a mapping/],
  ['---\nname: a\n# Body\n', /no closing/],
  ['---\na: &a [*a]\n---\n', /not valid YAML/],
])('names the fault in %j', (text, problem) => {
  expect(parseNode(text).problem).toMatch(problem);
});

test.each([
  ['description: Use it. Example: <x>user: "hi"</x>', 'Use it. Example: <x>user: "hi"</x>', true],
  ['description: Use when: ever\n\n<example>\nuser: "a"\nuser: "b"\n</example>', expect.stringMatching(/^Use/), true],
  ['description: d\nargument-hint: [message', 'd', true],
  ['description: a: b\n  allowed-tools: Bash', undefined, false],
  ['description: d\nallowed-tools: [Bash', 'd', false],
  ['description: d\ntools: Bash', 'd', false],
])('broken YAML in %j leaves the other fields readable', (yaml, description, areToolsKnown) => {
  const node = parseNode(`---\nname: a\ntools: Read\n${yaml}\n---\n`);
  expect(node).toMatchObject({ tools: ['Read'], areToolsKnown, problem: expect.stringMatching(/not valid YAML/) });
  expect([node.frontmatter.name, node.frontmatter.description]).toEqual(['a', description]);
});

test('a saved scan does not hide broken YAML from the next', async () => {
  const project = await open({ ...sample, 'agents/a.md': '---\nname: b\ndescription: c: d\n---\n' });
  const { graph, reading } = await scanProject(project);
  saveScan(project.registry.options, { ...reading, fingerprint: null });
  expect(findings(graph)).toEqual(['warn frontmatter-invalid agents/a.md']);
  expect((await scanProject(project)).graph).toEqual(graph);
});

test("classifies Claude Code's layouts, however the files are written", async () => {
  const project = await open({
    ...sample,
    '.claude/commands/git/commit.md': '---\ndescription: a: b: [\n---\nbroken YAML\n',
    '.claude/hooks/format.md': '',
    '.claude/skills/pdf/reference.md': 'more',
    'plugins/kit/agents/helper.md': 'no front matter',
    'plugins/kit/agents/README.md': 'about',
    'plugins/kit/skills/lint/SKILL.md': 'lint',
    'CLAUDE.md': 'notes',
    'README.md': 'not a node',
    'node_modules/kit/agents/theirs.md': '',
    'build/agents/copy.md': '',
    'agents/private.md': '',
    'agents/utf16.md': Buffer.from('\uFEFFtext', 'utf16le'),
    'agents/huge.md': 'x'.repeat(1024 ** 2 + 1),
    '.gitignore': 'build\n.claude\n',
    '.salignore': 'private.md\n',
  });
  const outside = writeTree(scratchDirectory(), { 'secret.md': 'secret' });
  symlinkSync(join(outside, 'secret.md'), join(project.registry.options.project, 'agents/link.md'));
  const { graph } = await scanProject(project);
  expect(graph.nodes.map(({ path, kind, triggers }) => `${path} ${kind} ${triggers}`.trim())).toEqual([
    '.claude/agents/reviewer.md agent @reviewer',
    '.claude/commands/deploy.md command /deploy',
    '.claude/commands/git/commit.md command /git:commit',
    '.claude/hooks/format.md hook',
    '.claude/skills/pdf/SKILL.md skill /pdf',
    '.claude/skills/pdf/reference.md note',
    'CLAUDE.md note',
    'plugins/kit/agents/README.md note',
    'plugins/kit/agents/helper.md agent @kit:helper',
    'plugins/kit/skills/lint/SKILL.md skill /kit:lint',
  ]);
  expect(findings(graph)).toEqual([
    'warn frontmatter-invalid .claude/commands/git/commit.md',
    'warn unreadable agents/huge.md',
    'warn unreadable agents/utf16.md',
    'info link-not-followed agents/link.md',
  ]);
  for (const node of graph.nodes) {
    expect(await findNode(project.registry, `./${node.path}`)).toMatchObject(node);
  }
  for (const path of [
    'README.md',
    'build/agents/copy.md',
    'agents/private.md',
    'agents/link.md',
    'agents',
    '../x.md',
  ]) {
    await expect(findNode(project.registry, path)).rejects.toMatchObject({ code: 'not_found' });
  }
});

test('finds each kind of link, and nothing that only looks like one', async () => {
  const graph = await graphOf({
    'agents/a.md': [
      '---\nmetadata:\n  requires: [skills/s/SKILL.md]\n  related: b\n---',
      'Use `/kit:go` with @agent-b, [a file](../my%20script.sh "title") and [a part](b.md#top).',
      'Not [web](https://example.invalid/x.md), [here](#top), `[code](gone.md)`, me@example.invalid, @scope/pkg,',
      'and/or /usr/bin/env, </tag>, /help, `@notes.md` or <!-- [old](gone.md) -->.',
      '```sh\n/gone @gone [x](gone.md)\n```',
    ].join('\n'),
    'agents/b.md': '',
    'commands/go.md': '[ref]: ../skills/s\n',
    'skills/s/SKILL.md': '',
    'my script.sh': '',
  });
  expect(arrows(graph)).toEqual([
    'agents/a.md mentions agents/b.md',
    'agents/a.md references agents/b.md',
    'agents/a.md references agents/b.md',
    'agents/a.md invokes commands/go.md',
    'agents/a.md references my script.sh',
    'agents/a.md references skills/s/SKILL.md',
    'commands/go.md references skills/s/SKILL.md',
  ]);
  expect(graph.issues).toEqual([]);
});

test('reports broken references, trigger collisions and superseded nodes', async () => {
  const files = {
    'agents/a.md': '---\nname: Code Reviewer\n---\n\n[x](gone.md) Run /nowhere, then run /elsewhere',
    'agents/b.md': '---\nname: code_reviewer\nmetadata: {supersedes: [agents/old.md]}\n---\n',
    'agents/old.md': '',
    'agents/older.md': '---\nmetadata: {supersededBy: old}\n---\n',
    'plugins/one/commands/go.md': '',
    'plugins/two/commands/go.md': '',
  };
  const graph = await graphOf(files, { 'broken-ref': { ignore: ['/elsewhere'] } });
  expect(findings(graph)).toEqual([
    'error broken-ref agents/a.md',
    'error trigger-collision agents/a.md,agents/b.md',
    'warn broken-ref agents/a.md',
    'warn superseded agents/old.md',
    'warn superseded agents/older.md',
  ]);
  expect(graph.issues[0].message).toContain('agents/a.md:5 refers to gone.md');
});

test('imports are followed, and a word in a code span is no issue', async () => {
  const graph = await graphOf({
    'CLAUDE.md': 'Read @docs/style.md and @gone.md. Write `@param`, and `/lost`.\nRun /lost.',
    'docs/style.md': '',
  });
  expect(arrows(graph)).toContain('CLAUDE.md references docs/style.md');
  expect(graph.issues.map(({ severity, message }) => `${severity} ${message.split(',')[0]}`)).toEqual([
    'warn CLAUDE.md:1 refers to gone.md',
    'warn CLAUDE.md:2 refers to /lost',
  ]);
});

test('scans files that are built to make patterns backtrack', async () => {
  const bodies = ['\n', '](', '[', '`', '<!--', ' /a-', '@a:', '# ', '](a(b)', '>', 'subagent_type:', '```md\n'].map(
    (unit) => unit.repeat(Math.min(150_000, 1e6 / unit.length)),
  );
  const graph = await graphOf(Object.fromEntries(bodies.map((body, index) => [`agents/n${index}.md`, body])));
  expect(graph.nodes).toHaveLength(bodies.length);
});

test('renders the same bytes wherever and in whatever order the files were made, with names kept as text', async () => {
  const files = Object.entries({ ...sample, 'agents/x"] --> y\n\x1b.md': '[gone](gone.md)' });
  const [first, second] = await Promise.all([files, files.toReversed()].map((each) => open(Object.fromEntries(each))));
  const texts = {};
  for (const format of ['ascii', 'mermaid', 'dot', 'json']) {
    texts[format] = (await renderGraph(first, format, [])).text;
    expect((await renderGraph(second, format, [])).text).toBe(texts[format]);
    expect(texts[format]).not.toContain('\x1b');
  }
  expect(texts.ascii).toContain('.claude/agents/reviewer.md (agent)\n  --invokes--> .claude/commands/deploy.md\n');
  expect(texts.mermaid).toContain('n3["agents/x#34;] --#62; y#92;n#92;x1b.md (agent)"]');
  expect(texts.dot).toContain(String.raw`n3 [label="agents/x\"] --> y\\n\\x1b.md (agent)"];`);
  expect(JSON.parse(texts.json).nodes).toHaveLength(4);
});

test('a filter keeps the nodes that meet every term, and the links among them', async () => {
  const graph = await graphOf(sample);
  expect(arrows(parseFilter(['kind=skill,command path=.claude/**'])(graph))).toEqual([
    '.claude/commands/deploy.md references .claude/skills/pdf/SKILL.md',
  ]);
  expect(parseFilter(['has=issues'])(graph).nodes).toEqual([]);
  expect(() => parseFilter(['kind=skil'])).toThrow(/one of skill/);
  expect(() => parseFilter(['colour=red'])).toThrow(/not a filter/);
});

test('the commands need no daemon, read the files as they are now, and write nothing into the project', async () => {
  const host = createHost();
  const cwd = host.workspace(sample);
  const before = readdirSync(cwd, { recursive: true });
  expect(await host.ok('graph', 'scan', { cwd })).toMatchObject({
    schemaVersion: 1,
    nodes: { length: 3 },
    stats: { nodesCount: 3, linksCount: 3, issuesCount: 0 },
  });
  expect((await host.ok('audit', 'run', 'validate-all', { cwd })).audit.status).toBe('pass');
  writeFileSync(join(cwd, '.claude/skills/pdf/SKILL.md'), '[gone](gone.md)');
  const [check, audit, list, show, missing, format] = await Promise.all([
    host.json('graph', 'check', '--cwd', cwd),
    host.json('audit', 'run', 'validate-all', '--cwd', cwd),
    host.json('graph', 'list', '--cwd', cwd, '--filter', 'has=issues'),
    host.sal('graph', 'show', '@reviewer', '--cwd', cwd),
    host.json('audit', 'run', 'nothing', '--cwd', cwd),
    host.json('graph', 'render', '--format', 'png', '--cwd', cwd),
  ]);
  expect([check, audit, missing, format].map(({ exitCode }) => exitCode)).toEqual([1, 1, 5, 2]);
  expect(list).toMatchObject({ items: [{ kind: 'skill' }], next_offset: null });
  expect(show.stdout).toMatch(/Tools +Read, Grep/);
  expect((await host.sal('graph', 'scan', { cwd })).stdout).toContain('0 added, 1 changed, 0 removed');
  expect(readdirSync(cwd, { recursive: true })).toEqual(before);
  expect(existsSync(join(host.state, 'ledger.db'))).toBe(false);
});

test('graph check works as an acceptance check, with the settings of its host', async () => {
  const host = await startHost({ settings: { rules: { 'broken-ref': { ignore: ['elsewhere.md'] } } } });
  const acceptance = [{ key: 'graph', command: [process.execPath, salPath, 'graph', 'check'] }];
  const run = (command) => host.run({ steps: [{ key: 'edit', command }], acceptance }, host.workspace(sample));
  const runs = await Promise.all([run('echo "[a](elsewhere.md)" > AGENTS.md'), run('rm -r .claude/skills')]);
  expect(runs.map(({ occurrence }) => occurrence.state)).toEqual(['succeeded', 'failed']);
});
