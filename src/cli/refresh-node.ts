import { scanProject } from '../audit/graph/scan.js';
import { describeEntry } from '../display/entries.js';
import type { Context } from './context.js';
import { nodeNamed } from './graph-actions.js';
import { openProject } from './open-project.js';
import type { InProject } from './project-option.js';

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
