import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { makeDirectory, writeDurably } from '../../storage/durable.js';
import type { Graph, Node } from '../plugins/api.js';
import { pluginPlaces, projectKey } from '../plugins/places.js';
import type { RegistryOptions } from '../plugins/registry.js';
import type { KnownFrontMatter } from './parse-node.js';

function fileOf({ state, project }: RegistryOptions): string {
  return join(pluginPlaces(state).scans, `${projectKey(project)}.json`);
}

interface SavedScan {
  nodes: Node[];
  /** The paths of the nodes whose front matter has a problem. */
  flawed: string[];
}

/** What the last `graph scan` found. Scan data that is missing or damaged is the same as none. */
export function savedScan(options: RegistryOptions): SavedScan {
  const none = { nodes: [], flawed: [] };
  try {
    const { version, nodes, flawed } = JSON.parse(readFileSync(fileOf(options), 'utf8'));
    const isSound = version === 1 && Array.isArray(flawed) && nodes.every((node: Node) => node.frontmatter);
    return isSound ? { nodes, flawed } : none;
  } catch {
    return none;
  }
}

export function saveScan(options: RegistryOptions, { nodes, issues }: Graph): void {
  const flawed = issues.flatMap((issue) => (issue.rule_id === 'frontmatter-invalid' ? issue.nodes : []));
  makeDirectory(dirname(fileOf(options)));
  writeDurably(fileOf(options), JSON.stringify({ version: 1, project: options.project, nodes, flawed }));
}

/** Flawed front matter is left out, because its problem must be found again. */
export function knownFrontMatter({ nodes, flawed }: SavedScan): KnownFrontMatter {
  const leftOut = new Set(flawed);
  return new Map(
    nodes
      .filter(({ path }) => !leftOut.has(path))
      .map(({ frontmatter_hash, frontmatter }) => [
        frontmatter_hash,
        { frontmatter, problem: null, areToolsKnown: true },
      ]),
  );
}

export function changesBetween(before: Node[], after: Node[]) {
  const contentOf = (node: Node) => node.body_hash + node.frontmatter_hash;
  const earlier = new Map(before.map((node) => [node.path, contentOf(node)]));
  const kept = after.filter(({ path }) => earlier.has(path));
  return {
    added: after.length - kept.length,
    changed: kept.filter((node) => earlier.get(node.path) !== contentOf(node)).length,
    removed: before.length - kept.length,
  };
}
