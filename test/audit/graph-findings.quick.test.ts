import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { githubAnnotations } from '../../dist/audit/graph/annotations.js';
import { isNearMiss } from '../../dist/audit/graph/near-miss.js';
import { saveScan } from '../../dist/audit/graph/saved-scan.js';
import { scanProject } from '../../dist/audit/graph/scan.js';
import { placedMessage } from '../../dist/base/placed-message.js';
import { scratchDirectory, writeTree } from '../support/files.ts';
import { openProject } from '../support/plugins.ts';

const open = (files) => openProject(scratchDirectory(), writeTree(scratchDirectory(), files));
const graphOf = async (files) => (await scanProject(await open(files))).graph;
const brief = ({ severity, message }) =>
  `${severity} ${message.replace(/^\S+ refers to |, which is not in the project\./g, '')}`;

const marketplace = {
  '.claude/agents/reviewer.md': '',
  '.claude/agents/file-name.md': '---\nname: declared\n---\n',
  '.claude/commands/deploy.md': '',
  '.claude/commands/git/commit.md': '',
  'plugins/one/commands/setup.md': '',
  'plugins/one/agents/tester.md': '',
  'plugins/one/agents/review/security.md': '---\nname: security\ndescription: Looks.\n---\n',
  'plugins/one/skills/folder/SKILL.md': '---\nname: fancy\n---\n',
  'plugins/two/commands/setup.md': '',
  'plugins/two/agents/tester.md': '',
};

/** The targets and issues of a command of the plugin `two`. */
async function judged(text) {
  const source = 'plugins/two/commands/source.md';
  const { links, issues } = await graphOf({ ...marketplace, [source]: text });
  return [
    ...links.filter(({ resolved }) => resolved).map(({ kind, target }) => `${kind} ${target}`),
    ...issues.map(brief),
  ];
}

describe('names', () => {
  test.each([
    'Use @State and @v4, ask @oncall, and call `/health` or /metrics. GET /users, 5 /min.',
    'Ask @reviewers. /deploys lists them, and /deployed is done. See @scope/pkg and /deploy/status.',
    'Run /compact or `/security-review`, run /your-command, and use the /foo command.',
    'Anything under `/git:*`, /one:<name> or /one:{name}, and /elsewhere:thing.',
    'subagent_type: "general-purpose", subagent_type="Explore", subagent_type="agent-name"',
    `subagent_type=kind, subagent_type: string, subagent_type="one:$` + '{name}", subagent_type="<type>"',
    '---\nrequires: [git, node (v16+), gh-cli@^2.0.0, "@scope/pkg", CI/CD access]\nrelated: [jq >= 1.6]\n---',
    'The subagent_type is needed. subagent_type: the kind of agent',
  ])('%j makes no link and no issue', async (text) => {
    expect(await judged(text)).toEqual([]);
  });

  test.each([
    ['/setup', 'invokes plugins/two/commands/setup.md'],
    ['/one:setup', 'invokes plugins/one/commands/setup.md'],
    ['/one:fancy', 'invokes plugins/one/skills/folder/SKILL.md'],
    ['`/git:commit`', 'invokes .claude/commands/git/commit.md'],
    ['@agent-one:tester', 'mentions plugins/one/agents/tester.md'],
    ['```\nTask:\n  subagent_type: "one:tester"\n```', 'invokes plugins/one/agents/tester.md'],
    ['Use Task with subagent_type="one:review:security".', 'invokes plugins/one/agents/review/security.md'],
    ['- **subagent_type**: `tester`', 'invokes plugins/two/agents/tester.md'],
    ['{"subagent_type": "declared"}', 'invokes .claude/agents/file-name.md'],
    ['subagent_type: reviewer', 'invokes .claude/agents/reviewer.md'],
    ['Ask @reviwer.', 'warn @reviwer Did you mean @reviewer?'],
    ['Then `/delpoy`.', 'warn /delpoy Did you mean /deploy?'],
    ['See /one:missing.', 'warn /one:missing'],
    ['Run `/missing` first.', 'warn /missing'],
    ['Ask the @missing agent.', 'warn @missing'],
    ['Ask @agent-missing.', 'warn @agent-missing'],
    ['subagent_type: "one:missing"', 'error one:missing'],
    ['subagent_type: missing', 'error missing'],
    ['subagent_type: reviewr', 'error reviewr Did you mean reviewer?'],
    ['subagent_type: reviewers', 'error reviewers Did you mean reviewer?'],
    ['---\nrequires: [git, reviewer]\n---', 'references .claude/agents/reviewer.md'],
    ['---\nrequires: [reviwer]\n---', 'warn reviwer Did you mean reviewer?'],
    ['---\nrequires: [agents/gone.md]\n---', 'error agents/gone.md'],
    ['---\nmetadata: {requires: [gone, node (v16+)]}\n---', 'error gone'],
    ['subagent_type: "one:reviewer"', 'error one:reviewer Did you mean reviewer?'],
    ['subagent_type: "one:setup"', 'error one:setup'],
    ['subagent_type: "file-name" or subagent_type: "deploy"', 'error deploy'],
    ['subagent_type: "installed:elsewhere"', 'warn installed:elsewhere'],
  ])('%j gives %j', async (text, expected) => {
    expect(await judged(text)).toEqual([expected]);
  });

  test("another tool's command may name that tool's own agents", async () => {
    const command = '---\nagent: build\n---\n';
    const { issues } = await graphOf({ '.opencode/commands/a.md': command, '.claude/commands/a.md': command });
    expect(issues).toMatchObject([{ severity: 'warn', nodes: ['.claude/commands/a.md'] }]);
  });

  test('a file answers to the name that an installer gives it, but one that is set aside does not', async () => {
    const { issues } = await graphOf({
      '.claude/agents-zh-CN/solver.md': '',
      '.claude/agents-old/retired.md': '',
      '.claude/commands/menu.template.md': '',
      '.claude/commands-en/a.md': 'Run /menu. subagent_type: "solver", subagent_type: "retired"',
    });
    expect(issues.map(brief)).toEqual(['error retired']);
  });

  test('an agent is delegated to by the name that it declares', async () => {
    const files = { 'agents/old.md': '---\nname: fresh\n---\n', 'commands/c.md': 'subagent_type: "old"' };
    expect((await graphOf(files)).issues.map(brief)).toEqual(['error old Did you mean fresh?']);
  });

  test.each([
    ['reveiwer', 'reviewer', true],
    ['reviewe', 'reviewer', true],
    ['gsd-plannr', 'gsd-planner', true],
    ['revieqer', 'reviewer', true],
    ['state', 'stats', false],
    ['tests', 'test', false],
    ['test', 'tests', false],
    ['phase-1', 'phase-2', false],
    ['planned', 'planner', false],
  ])('%s for %s is a near miss: %s', (written, real, expected) => {
    expect(isNearMiss(written, real)).toBe(expected);
  });

  test('a plugin is named by its manifest, its marketplace or its folder, and collides only with itself', async () => {
    const { nodes, issues } = await graphOf({
      '.claude-plugin/plugin.json': '\uFEFF{"name": "top"}',
      '.claude-plugin/marketplace.json': '{"plugins": [null, {"name": "listed", "source": "./kits/a/"}]}',
      '.claude/commands/setup.md': '',
      'CLAUDE.md': '',
      'commands/setup.md': '',
      'kits/a/commands/setup.md': '',
      'plugins/agents/commands/setup.md': '',
      'plugins/b/.claude-plugin/plugin.json': '{"name": "named"}',
      'plugins/b/commands/setup.md': '',
      'plugins/b/skills/setup/SKILL.md': '---\nname: named:setup\n---\n',
      'plugins/c/.claude-plugin/plugin.json': '{broken',
      'plugins/c/commands/setup.md': '',
      'web/.claude/commands/setup.md': '',
    });
    expect(nodes.map(({ namespace, triggers }) => `${namespace} ${triggers}`).join(', ')).toBe(
      'null /setup, null , top /top:setup, listed /listed:setup, agents /agents:setup, named /named:setup, ' +
        'named /named:setup, c /c:setup, null /setup',
    );
    expect(issues).toMatchObject([{ message: expect.stringMatching(/^\/named:setup names plugins\/b/) }]);
  });
});

describe('paths', () => {
  const skill = 'plugins/kit/skills/x';
  const inSkill = async (text, name = 'references/a.md') => {
    const { links, issues } = await graphOf({
      [`${skill}/SKILL.md`]: '',
      [`${skill}/references/b.md`]: '',
      [`${skill}/references/patterns.md`]: '',
      'plugins/kit/scripts/run.sh': '',
      [`${skill}/${name}`]: text,
    });
    return [...links.filter(({ resolved }) => resolved).map(({ target }) => target), ...issues.map(brief)];
  };
  const variable = (name) => `$\{CLAUDE_${name}}`;

  test.each([
    ['[b](references/b.md)', `${skill}/references/b.md`],
    ['[b](./references/b.md)', `${skill}/references/b.md`],
    [`[b](${variable('SKILL_DIR')}/references/b.md)`, `${skill}/references/b.md`],
    ['[b]({baseDir}/references/b.md)', `${skill}/references/b.md`],
    [`@${variable('PLUGIN_ROOT')}/skills/x/SKILL.md`, `${skill}/SKILL.md`],
    ['[run](scripts/run.sh)', 'plugins/kit/scripts/run.sh'],
    [`[run](${variable('PLUGIN_ROOT')}/run.sh)`, `error ${variable('PLUGIN_ROOT')}/run.sh`],
    ['[gone](references/gone.md)', 'error references/gone.md'],
    ['See "[gone](gone.md)", or "this" and [it](gone.md).', 'error gone.md'],
    ['```markdown\nNotes:\n```\n[after](gone.md)', 'error gone.md'],
    ['```md\nOutput:\n```\nok\n```\n```\n[after](gone.md)', 'error gone.md'],
    ['```sh\nunclosed\n```sh\nmake\n```\n[after](gone.md)', 'error gone.md'],
    ['[slip](paterns.md)', `error paterns.md Did you mean ${skill}/references/patterns.md?`],
    ['[moved](../old/b.md)', `error ../old/b.md Did you mean ${skill}/references/b.md?`],
  ])('%j gives %j', async (text, expected) => {
    expect(await inSkill(text)).toEqual([expected]);
  });

  test.each([
    ['[text](url), [a](path/to/file.md), [b](/docs/hooks), [c](...), and @.planning/ROADMAP.md'],
    ['```markdown\n```sh\nmake\n```\n[inside](gone.md)\n```'],
    ['```markdown\nOutput:\n```\n[printed](gone.md)\n```\n```sh\nmake\n```\n[inside](gone.md)\n```'],
    ['```\n```sh\nmake\n```\n[inside](gone.md)\n```'],
    ['If it is there, write: "Please read our [code](CONDUCT.md)\nfirst."'],
    ['[licence](LICENSE.md)', 'templates/readme.md'],
  ])('%j is an example, and no issue', async (text, name) => {
    expect(await inSkill(text, name)).toEqual([]);
  });
});

test('loose skills and notes are nodes', async () => {
  const { nodes } = await graphOf({
    '.claude/skills/flat.md': '',
    'notes/design.md': '',
    'skills/README.md': '',
    'skills/hello.md': '',
    'agents/python/usage.md': 'No front matter, so no agent.',
  });
  expect(nodes.map(({ path, kind, triggers }) => `${path} ${kind} ${triggers}`.trim())).toEqual([
    '.claude/skills/flat.md skill /flat',
    'notes/design.md note',
    'skills/README.md note',
    'skills/hello.md skill /hello',
  ]);
});

test.each([
  ['metadata: {version: 1.2.3-rc.1}', []],
  ['metadata: {author: someone}', []],
  ['argument-hint: [file] [format]', []],
  ['metadata: {version: "1.0"}', ['info']],
  ['metadata: {version: 1.10}', ['warn']],
  ['metadata: {version: latest}', ['warn']],
  ['metadata: {version: }', ['warn']],
])('the front matter %j has the issues %j', async (yaml, severities) => {
  const { issues } = await graphOf({ 'commands/a.md': `---\n${yaml}\n---\n` });
  const message = expect.stringContaining('metadata.version');
  expect(issues).toMatchObject(severities.map((severity) => ({ severity, message, rule_id: 'frontmatter-invalid' })));
});

test.each([
  ['name: a\ndescription: Use when: asked\n', /not valid YAML.* line 3/],
  ['name: a\ntools:\u00a0Read\n', /line 3 has a no-break space/],
  ['metadata:\n\u00a0\u00a0author: b\nname: a\n', /line 3 has a no-break space/],
])('the fault of %j is named, at its line', async (yaml, message) => {
  expect(await graphOf({ 'commands/c.md': `---\n${yaml}---\n` })).toMatchObject({
    nodes: [{ name: 'a' }],
    issues: [{ line: 3, message: expect.stringMatching(message) }],
  });
});

test("a file's issues are in the order of its lines, and a no-break space in text is none", async () => {
  const head = '---\ndescription: |\n  \u00a0Five\u00a0km\n---\n';
  const { issues } = await graphOf({ 'commands/c.md': `${head}\n\n[x](z.md)${'\n'.repeat(10)}[x](a.md)` });
  expect(issues.map(({ line }) => line)).toEqual([7, 17]);
});

test.each([
  [{ nodes: ['a.md'], line: 4, message: 'Too long.' }, 'a.md:4: Too long.'],
  [{ nodes: ['a.md', 'b.md'], message: 'Alike.' }, 'a.md, b.md: Alike.'],
  [{ nodes: ['a.md'], line: 4, message: 'a.md:4 is wrong.' }, 'a.md:4 is wrong.'],
  [{ nodes: [], message: 'Of no file.' }, 'Of no file.'],
])('the issue %j is printed as %j', (issue, expected) => {
  expect(placedMessage(issue)).toBe(expected);
});

test('annotations name files from the top of the repository, and text stays text', () => {
  const project = join(writeTree(scratchDirectory(), { '.git': '', 'sub/a.md': '' }), 'sub');
  const issues = [
    { severity: 'error', rule_id: 'a::b', nodes: ['x,y.md', 'z.md'], line: 7, message: '5%\n::stop-commands::\x1b' },
    { severity: 'info', rule_id: 'whole', nodes: [], message: 'Of no file.' },
  ];
  expect(githubAnnotations(project, issues)).toEqual([
    '::error file=sub/x%2Cy.md,line=7,title=a%3A%3Ab::5%25%0A::stop-commands::\\x1b',
    '::error file=sub/z.md,line=1,title=a%3A%3Ab::5%25%0A::stop-commands::\\x1b',
    '::notice title=whole::Of no file.',
  ]);
});

test.each([
  ['a node is edited, to the same size', (at) => writeFileSync(at('commands/b.md'), '[x](gone.md)')],
  ['a node is added', (at) => writeFileSync(at('commands/c.md'), '')],
  ['a node is removed', (at) => rmSync(at('commands/b.md'))],
  ['a linked file goes', (at) => rmSync(at('run.sh'))],
  ['a missing file comes', (at) => writeFileSync(at('later.sh'), '')],
  ['the plugin is renamed', (at) => writeFileSync(at('.claude-plugin/plugin.json'), '{"name": "two"}')],
  ['a node is ignored', (at) => writeFileSync(at('.salignore'), 'b.md')],
])('a saved scan is used again until %s', async (_, change) => {
  const project = await open({
    '.claude-plugin/plugin.json': '{"name": "one"}',
    'commands/a.md': '[run](run.sh) [later](later.sh) /b',
    'commands/b.md': 'twelve bytes',
    'run.sh': '',
  });
  const { options } = project.registry;
  // Files that have only just been written have no stamp to trust.
  await expect.poll(async () => (await scanProject(project)).reading.fingerprint, { timeout: 10_000 }).not.toBeNull();
  const first = await scanProject(project);
  saveScan(options, first.reading);
  const second = await scanProject(project);
  expect(second.reading).toBe(second.earlier);
  expect([second.graph, second.withBodies]).toEqual([first.graph, first.withBodies]);
  change((path) => join(options.project, path));
  const { graph } = await scanProject(project);
  expect(graph).not.toEqual(first.graph);
  expect(graph).toEqual((await scanProject(await openProject(scratchDirectory(), options.project))).graph);
});
