import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Node } from '../plugins/api.js';
import { pluginPlaces, projectKey } from '../plugins/places.js';
import type { RegistryOptions } from '../plugins/registry.js';
import { makeDirectory, writeDurably } from '../storage/durable.js';
import type { KnownFrontMatter } from './nodes.js';

function fileOf({ state, project }: RegistryOptions): string {
  return join(pluginPlaces(state).scans, `${projectKey(project)}.json`);
}

/** The nodes of the last `graph scan`. Scan data that is missing or damaged is the same as none. */
export function savedNodes(options: RegistryOptions): Node[] {
  try {
    const { version, nodes } = JSON.parse(readFileSync(fileOf(options), 'utf8'));
    return version === 1 && nodes.every((node: Node) => node.frontmatter) ? nodes : [];
  } catch {
    return [];
  }
}

export function saveNodes(options: RegistryOptions, nodes: Node[]): void {
  makeDirectory(dirname(fileOf(options)));
  writeDurably(fileOf(options), JSON.stringify({ version: 1, project: options.project, nodes }));
}

/** Spares parsing YAML again. Empty front matter is left out because it may be broken, which must be found again. */
export function knownFrontMatter(nodes: Node[]): KnownFrontMatter {
  const parsed = nodes.filter(({ frontmatter }) => Object.keys(frontmatter).length > 0);
  return new Map(parsed.map((node) => [node.frontmatter_hash, node.frontmatter]));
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
