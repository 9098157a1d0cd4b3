import type { StatePaths } from '../../base/state-paths.js';
import { stored } from '../../core/stored-json.js';
import type { NodeReport } from '../../protocol/queue.js';
import { hasLedger, readLedger } from '../../storage/read-ledger.js';
import type { Node } from '../plugins/api.js';
import type { Registry } from '../plugins/registry.js';
import { contentHash } from './terms.js';

type Row = Omit<NodeReport, 'stale' | 'report'> & { batch: string | null; report: string };

const completed = `
  SELECT coalesce(node, member.value) AS node, action, action_version, queue_entries.id AS entry_id, content_hash,
         finished_at, batch, report
  FROM queue_entries LEFT JOIN json_each(batch) AS member
  WHERE project = :project AND state = 'completed' AND (:path IS NULL OR coalesce(node, member.value) = :path)
  ORDER BY 1, action, finished_at`;

/**
 * Each action's report on each of a project's `nodes`, or on the one at `path`: the latest that is of the present
 * content, or else the latest. It reads the ledger itself, so it needs no daemon.
 */
export function latestReports(paths: StatePaths, registry: Registry, nodes: Node[], path?: string): NodeReport[] {
  const values = { project: registry.options.project, path: path ?? null };
  const rows = hasLedger(paths)
    ? readLedger(paths, (ledger) => ledger.prepare<object, Row>(completed).all(values))
    : [];
  const byPath = new Map(nodes.map((node) => [node.path, node]));
  const latest = new Map<string, NodeReport>();
  for (const { batch, report, ...row } of rows.filter(({ node }) => byPath.has(node))) {
    const action = registry.all('action').find(({ manifest }) => manifest.id === row.action);
    const covered = (stored.texts(batch) ?? [row.node]).flatMap((each) => byPath.get(each) ?? []);
    const stale = !action || contentHash(action, covered) !== row.content_hash;
    const key = `${row.action} ${row.node}`;
    if (!stale || latest.get(key)?.stale !== false) {
      latest.set(key, { ...row, stale, report: stored.anything(report) ?? null });
    }
  }
  return [...latest.values()];
}
