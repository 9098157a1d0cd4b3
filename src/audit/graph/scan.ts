import type { Graph, Issue, NodeWithBody } from '../plugins/api.js';
import { PluginDisabled, type Registry } from '../plugins/registry.js';
import { listMarkdown } from './files.js';
import { detectLinks } from './links.js';
import { classify, type File, readFiles } from './nodes.js';
import type { Project } from './project.js';
import { evaluateRule, sortIssues } from './rules.js';
import { knownFrontMatter, savedScan } from './saved-scan.js';

export interface Scan {
  graph: Graph;
  /** The same nodes, for actions. */
  withBodies: NodeWithBody[];
}

/** Starts again whenever a plugin fails, so that the result owes nothing to a plugin that is now disabled. */
export async function despiteFailures<T>(work: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof PluginDisabled)) {
        throw error;
      }
    }
  }
}

export function readProjectFiles({ options }: Registry): { files: File[]; issues: Issue[] } {
  const { paths, issues } = listMarkdown(options.project, options.state);
  return { files: readFiles(options.project, paths, knownFrontMatter(savedScan(options))), issues };
}

/** Reads the project as it is now. Without rules, the only issues are those of reading and linking. */
export function scanProject(project: Project, { withRules = true } = {}): Promise<Scan> {
  const { registry } = project;
  const listed = readProjectFiles(registry);
  return despiteFailures(async () => {
    const read = await classify(registry, listed.files);
    const { links, issues: linking } = await detectLinks(registry, read);
    const graph = { nodes: read.nodes.map(({ body, ...node }) => node), links, issues: [] };
    const found = [listed.issues, read.issues, linking, pluginIssues(registry)];
    for (const rule of withRules ? registry.all('rule') : []) {
      found.push(await evaluateRule(project, rule, graph));
    }
    return { graph: { ...graph, issues: sortIssues(found.flat()) }, withBodies: read.nodes };
  });
}

function pluginIssues({ plugins, warnings }: Registry): Issue[] {
  const warning = (rule_id: string, message: string): Issue => ({ rule_id, severity: 'warn', nodes: [], message });
  return [
    ...plugins
      .filter(({ reason }) => reason !== null)
      .map(({ id, status, reason }) =>
        warning('plugin-disabled', `The plugin ${id} is disabled (${status}): ${reason}`),
      ),
    ...warnings.map((message) => warning('precondition-unknown', message)),
  ];
}
