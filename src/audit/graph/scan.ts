import type { Graph, Issue, NodeWithBody } from '../plugins/api.js';
import { mendAndEnable } from '../plugins/failure.js';
import { PluginDisabled, type Registry } from '../plugins/registry.js';
import { isJudge } from '../plugins/switches.js';
import { listMarkdown } from './files.js';
import { detectLinks } from './links.js';
import { classify, type File, readFiles } from './nodes.js';
import type { Project } from './project.js';
import { evaluateRule, sortIssues } from './rules.js';
import { fingerprintOf, knownFrontMatter, type Reading, type SavedScan, savedScan, stillHolds } from './saved-scan.js';
import { Surroundings } from './surroundings.js';

export interface Scan {
  graph: Graph;
  /** The same nodes, for actions. */
  readonly withBodies: NodeWithBody[];
  reading: Reading;
  /** What the last `graph scan` read. The same object as `reading` if nothing has changed since. */
  earlier: SavedScan;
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
  const { options } = registry;
  const listed = listMarkdown(options.project, options.state);
  const fingerprint = fingerprintOf(registry, listed.paths);
  const earlier = savedScan(options);
  let files: File[] | undefined;
  const filesOnce = () => {
    files ??= readFiles(options.project, listed.paths, knownFrontMatter(earlier));
    return files;
  };
  return despiteFailures(async () => {
    const reading = stillHolds(earlier, options.project, fingerprint)
      ? earlier
      : await read(registry, filesOnce(), fingerprint);
    const graph = { nodes: reading.nodes, links: reading.links, issues: [] };
    const found = [listed.issues, reading.issues, pluginIssues(registry, withRules)];
    for (const rule of withRules ? registry.all('rule') : []) {
      found.push(await evaluateRule(project, rule, graph));
    }
    return {
      graph: { ...graph, issues: sortIssues(found.flat()) },
      reading,
      earlier,
      get withBodies() {
        const bodies = new Map(filesOnce().map(({ path, parsed }) => [path, parsed.body]));
        return graph.nodes.map((node) => ({ ...node, body: bodies.get(node.path) ?? '' }));
      },
    };
  });
}

async function read(registry: Registry, files: File[], fingerprint: string | null): Promise<Reading> {
  const surroundings = new Surroundings(registry.options.project);
  const classified = await classify(registry, files, surroundings);
  const { links, issues } = await detectLinks(registry, classified, surroundings);
  return {
    nodes: classified.nodes.map(({ body, ...node }) => node),
    links,
    issues: [...classified.issues, ...issues],
    // A file that could not be read may be readable next time, with the same stamp.
    fingerprint: files.some(({ problem }) => problem) ? null : fingerprint,
    observations: surroundings.observations,
  };
}

/**
 * Where rules judge, the loss of a plugin's rules is an error: a check without them would pass what they refuse. In a
 * run nobody reads the warnings, so there the loss of its adapters or detectors is one too.
 */
function pluginIssues({ plugins, warnings, options }: Registry, withRules: boolean): Issue[] {
  const faults = plugins
    .filter(({ reason }) => reason !== null)
    .map((plugin): Issue => {
      const isMissed = withRules && (options.run ? isJudge(plugin) : plugin.kinds.includes('rule'));
      const subject = `The plugin ${plugin.id} is disabled (${plugin.status})${isMissed ? ', so the check is incomplete' : ''}`;
      const severity = isMissed ? 'error' : 'warn';
      // Without a manifest, the fault is found anew each time, or lies in the run and not in the plugin.
      const fault = plugin.manifest
        ? `${plugin.reason?.replace(/\.?$/, '.')} ${mendAndEnable(plugin.id)}`
        : plugin.reason;
      return { rule_id: 'plugin-disabled', severity, nodes: [], message: `${subject}: ${fault}` };
    });
  return [
    ...faults,
    ...warnings.map((message): Issue => ({ rule_id: 'precondition-unknown', severity: 'warn', nodes: [], message })),
  ];
}
