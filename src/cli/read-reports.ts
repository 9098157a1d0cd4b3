import type { Project } from '../audit/graph/project.js';
import type { Node } from '../audit/plugins/api.js';
import { latestReports } from '../audit/queue/reports.js';
import { messageOf } from '../base/errors.js';
import type { NodeReport } from '../protocol/queue.js';
import type { Context } from './context.js';

/** The reports on a project's nodes, or on the one at `path`. The graph is of use even if the ledger is not. */
export function readReports(cli: Context, { registry }: Project, nodes: Node[], path?: string): NodeReport[] {
  try {
    return latestReports(cli.paths, registry, nodes, path);
  } catch (error) {
    cli.warn([`The reports can't be read: ${messageOf(error)}`]);
    return [];
  }
}
