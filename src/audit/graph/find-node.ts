import { relative, resolve } from 'node:path';
import { notFound } from '../../base/errors.js';
import { realPath } from '../../base/state-paths.js';
import type { NodeWithBody } from '../plugins/api.js';
import type { Registry } from '../plugins/registry.js';
import { isListed } from './files.js';
import { classify, readFiles } from './nodes.js';
import type { KnownFrontMatter } from './parse-node.js';
import { despiteFailures } from './scan.js';

/** An entry's node is read when it is submitted and again when it runs, and YAML is the dearest part of that. */
const recentlyParsed: KnownFrontMatter = new Map();
const mostRemembered = 1024;

/** A node's path in its project, from a path as a person types it. */
export function nodePath(project: string, typed: string): string {
  return relative(project, realPath(resolve(project, typed)));
}

export function noSuchNode(typed: string, why?: string) {
  return notFound('node', typed, why ?? 'Give its path in the project, as `sal graph list` shows it.');
}

/** Reads one node as a scan would, without reading any other. */
export async function findNode(registry: Registry, typed: string): Promise<NodeWithBody> {
  const { project, state } = registry.options;
  const path = nodePath(project, typed);
  if (recentlyParsed.size >= mostRemembered) {
    recentlyParsed.clear();
  }
  const files = readFiles(project, isListed(project, state, path) ? [path] : [], recentlyParsed);
  const { nodes, issues } = await despiteFailures(() => classify(registry, files));
  if (!nodes[0]) {
    throw noSuchNode(typed, issues[0]?.message);
  }
  return nodes[0];
}
