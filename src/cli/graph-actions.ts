import { writeFileSync } from 'node:fs';
import { githubAnnotations } from '../audit/graph/annotations.js';
import { runAudit } from '../audit/graph/audit.js';
import { parseFilter } from '../audit/graph/filter.js';
import { nodePath, noSuchNode } from '../audit/graph/find-node.js';
import { undecidedPlugins } from '../audit/graph/manage-plugins.js';
import { type Project, projectPath } from '../audit/graph/project.js';
import { renderGraph } from '../audit/graph/render.js';
import { changesBetween, saveScan } from '../audit/graph/saved-scan.js';
import { scanProject } from '../audit/graph/scan.js';
import type { Graph, Issue, Link, Node } from '../audit/plugins/api.js';
import { messageOf } from '../base/errors.js';
import { placedMessage } from '../base/placed-message.js';
import { printable, printableJson, printableLines } from '../base/printable.js';
import { formatCount } from '../base/quantities.js';
import { typedPath } from '../base/state-paths.js';
import { describeEntry, describeReport } from '../display/entries.js';
import { fields, nextCommands, sections, severityColours, suggested, table } from '../display/format.js';
import { pageOf } from '../display/page-of.js';
import type { Context } from './context.js';
import { openProject } from './open-project.js';
import { usageError } from './options.js';
import type { InProject } from './project-option.js';

type Filtered = InProject & { filter?: string[] };

async function graphOf(cli: Context, { cwd, filter = [] }: Filtered): Promise<Graph> {
  const keep = parseFilter(filter);
  return keep((await scanProject(await openProject(cli, cwd))).graph);
}

/** These names are in camel case because other tools that map skills spell them so. */
function asDocument(graph: Graph) {
  const stats = { nodesCount: graph.nodes.length, linksCount: graph.links.length, issuesCount: graph.issues.length };
  return { schemaVersion: 1, ...graph, stats };
}

export async function scan(cli: Context, { cwd, filter = [] }: Filtered): Promise<void> {
  const keep = parseFilter(filter);
  const project = await openProject(cli, cwd);
  const { graph, reading, earlier } = await scanProject(project);
  if (reading !== earlier) {
    saveScan(project.registry.options, reading);
  }
  cli.print(asDocument(keep(graph)), ({ nodes, links, issues }) => {
    const { added, changed, removed } = changesBetween(earlier.nodes, graph.nodes);
    return sections(
      `${formatCount(nodes.length, 'node')}, ${formatCount(links.length, 'link')}; ${tally(issues)}.\n` +
        `Since the last scan: ${added} added, ${changed} changed, ${removed} removed.`,
      nextCommands([suggested(issues.length > 0 ? 'graph check' : 'graph list', cwd)]),
    );
  });
}

export async function list(cli: Context, options: Filtered & { offset?: number }): Promise<void> {
  const page = pageOf((await graphOf(cli, options)).nodes, options.offset);
  cli.printPage(page, 'There are no nodes.', ['PATH', 'KIND', 'NAME'], ({ path, kind, name }) => [path, kind, name]);
}

export async function show(cli: Context, typed: string, { cwd }: InProject): Promise<void> {
  const project = await openProject(cli, cwd);
  const { graph } = await scanProject(project);
  const node = nodeNamed(project, graph, typed);
  const { path } = node;
  const issues = graph.issues.filter((issue) => issue.nodes.includes(path));
  // The graph is of use even if the ledger is not.
  const reports = await readReports(cli, project, graph, path).catch((error) => {
    cli.warn([`The reports can't be read: ${messageOf(error)}`]);
    return [];
  });
  const links = graph.links.filter(({ source, target }) => source === path || target === path);
  const row = ({ source, kind, target, resolved }: Link) => [source, kind, resolved ? target : `${target} (missing)`];
  cli.print({ node, links, issues, reports }, () =>
    sections(
      fields({
        Path: path,
        Kind: node.kind,
        Name: node.name,
        Description: node.description,
        Triggers: node.triggers.join(' '),
        Tools: node.tools && (node.tools.join(', ') || 'none'),
        'Allowed tools': node.allowed_tools?.join(', '),
        Adapter: node.adapter,
        'Body hash': node.body_hash,
        'Front matter hash': node.frontmatter_hash,
      }),
      links.length > 0 && table(['FROM', 'LINK', 'TO'], links.map(row)),
      issueTable(issues),
      ...reports.map(describeReport),
    ),
  );
}

/** Submits the action that a node's adapter names for its kind. */
export async function refresh(cli: Context, typed: string, { cwd }: InProject): Promise<void> {
  const project = await openProject(cli, cwd);
  const { path, kind, adapter } = nodeNamed(project, (await scanProject(project)).graph, typed);
  const { manifest } = project.registry.all('adapter').find((each) => each.manifest.id === adapter) ?? {};
  const reply = await cli.mutate('queue.submit', {
    cwd,
    node: path,
    action: manifest?.defaultRefreshAction[kind] ?? '',
  });
  cli.warn(reply.warnings);
  cli.print(reply, describeEntry);
}

function nodeNamed({ registry }: Project, graph: Graph, typed: string): Node {
  const path = pathNamed(graph, typed) ?? nodePath(registry.options.project, typed);
  const node = graph.nodes.find((each) => each.path === path);
  if (!node) {
    throw noSuchNode(typed, graph.issues.find((issue) => issue.nodes.includes(path))?.message);
  }
  return node;
}

/** The one node that has this name or trigger. The prefix of its plugin may be left out. */
function pathNamed({ nodes }: Graph, typed: string): string | undefined {
  const exact = nodes.filter(({ triggers }) => triggers.includes(typed));
  const withoutPlugin = (trigger: string) => trigger.replace(/(?<=^.)[^:]*:/, '');
  const paths = (exact.length > 0 ? exact : nodes)
    .filter(
      ({ name, triggers }) =>
        name === typed || triggers.some((trigger) => [trigger, withoutPlugin(trigger)].includes(typed)),
    )
    .map(({ path }) => path);
  if (paths.length > 1) {
    throw usageError(`${typed} names ${paths.slice(0, 8).join(' and ')}.`, 'Give its path.');
  }
  return paths[0];
}

export async function check(cli: Context, options: Filtered & { strict?: boolean; format?: string }): Promise<void> {
  const keep = parseFilter(options.filter ?? []);
  const project = await openProject(cli, options.cwd);
  const { nodes, issues } = keep((await scanProject(project)).graph);
  const passed = !issues.some(({ severity }) => severity === 'error' || (options.strict && severity === 'warn'));
  const unused = undecidedPlugins(project.registry).map(
    ({ id }) =>
      `The project's plugin ${id} is not enabled here, so it took no part in this check. Run \`${suggested(`plugins enable ${id}`, options.cwd)}\`.`,
  );
  const remarks = unused.map(
    (message): Issue => ({ rule_id: 'plugin-not-enabled', severity: 'warn', nodes: [], message }),
  );
  const findings = () =>
    options.format === 'github'
      ? githubAnnotations(projectPath(options.cwd), [...remarks, ...issues]).join('\n')
      : issueTable(issues);
  cli.warn(unused);
  cli.print({ passed, issues }, () => sections(findings(), `${formatCount(nodes.length, 'node')}; ${tally(issues)}.`));
  process.exitCode = passed ? 0 : 1;
}

export async function render(cli: Context, options: Filtered & { format?: string }): Promise<void> {
  const { cwd, filter = [], format = cli.json ? 'json' : 'ascii' } = options;
  const rendering = await renderGraph(await openProject(cli, cwd), format, filter);
  if (cli.json) {
    cli.print(format === 'json' ? JSON.parse(rendering.text) : { rendering }, () => '');
  } else {
    process.stdout.write(process.stdout.isTTY ? printableLines(rendering.text) : rendering.text);
  }
}

export async function exportGraph(cli: Context, options: Filtered & { format?: string; output?: string }) {
  const { cwd, filter = [], format = 'json', output } = options;
  if (format !== 'json' && output === undefined) {
    return render(cli, options);
  }
  const project = await openProject(cli, cwd);
  const document = format === 'json' ? await withReports(cli, project, filter) : undefined;
  if (output === undefined) {
    return cli.print(document, () => printableJson(document, 2));
  }
  const text = document ? `${JSON.stringify(document, null, 2)}\n` : (await renderGraph(project, format, filter)).text;
  const path = typedPath(output);
  try {
    writeFileSync(path, text);
  } catch (error) {
    throw usageError(`Can't write ${path}: ${messageOf(error)}.`);
  }
  cli.print({ export: { path, format, bytes: Buffer.byteLength(text) } }, () => `Wrote ${printable(path)}.`);
}

async function withReports(cli: Context, project: Project, filter: string[]) {
  const keep = parseFilter(filter);
  const { graph } = await scanProject(project);
  const kept = keep(graph);
  const paths = new Set(kept.nodes.map(({ path }) => path));
  const reports = await readReports(cli, project, graph);
  return { ...asDocument(kept), reports: reports.filter(({ node }) => paths.has(node)) };
}

/** Loads SQLite, which the other commands of the graph do without. */
async function readReports(cli: Context, { registry }: Project, { nodes }: Graph, path?: string) {
  return (await import('../audit/queue/reports.js')).latestReports(cli.paths, registry, nodes, path);
}

export async function audit(cli: Context, id: string, { cwd }: InProject): Promise<void> {
  const result = await runAudit(await openProject(cli, cwd), id);
  const { steps, status, exit_code } = result.audit;
  cli.print(result, ({ issues }) =>
    sections(
      table(
        ['STEP', 'KIND', 'RESULT'],
        steps.map((step) => [step.id, step.kind, step.status]),
      ),
      issueTable(issues),
      `${printable(id)} ${status === 'pass' ? 'passed' : 'failed'}: ${tally(issues)}.`,
    ),
  );
  process.exitCode = exit_code;
}

function issueTable(issues: Issue[]): string {
  const rows = issues.map((issue) => [
    { text: issue.severity, colour: severityColours[issue.severity] },
    issue.rule_id,
    placedMessage(issue),
  ]);
  return issues.length > 0 ? table(['SEVERITY', 'RULE', 'ISSUE'], rows) : '';
}

function tally(issues: Issue[]): string {
  const count = (wanted: Issue['severity']) => issues.filter(({ severity }) => severity === wanted).length;
  return `${formatCount(count('error'), 'error')}, ${formatCount(count('warn'), 'warning')}`;
}
