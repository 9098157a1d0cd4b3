import * as z from '../../base/zod.js';
import type { FoundLink, Issue, Link } from '../plugins/api.js';
import { confidence, linkKind } from '../plugins/manifests.js';
import { meetsPreconditions } from '../plugins/preconditions.js';
import type { Registry } from '../plugins/registry.js';
import type { ReadNodes } from './nodes.js';
import { sortedOnce } from './order.js';
import { Targets } from './targets.js';

const foundLinks = z.array(
  z.object({
    target: z.string().min(1),
    kind: z.string(),
    by: z.enum(['path', 'trigger', 'name']).optional(),
    confidence: confidence.optional(),
    line: z.int().min(1).optional(),
    reversed: z.boolean().optional(),
  }),
);
const url = /^[a-z][a-z\d+.-]*:\/\//i;

/** Shows each detector one node at a time, and only the part of it that the detector declared. */
export async function detectLinks(registry: Registry, { nodes, bodyLines }: ReadNodes) {
  const targets = new Targets(registry.options.project, nodes);
  const links: Link[] = [];
  const issues: Issue[] = [];
  for (const extension of registry.all('detector')) {
    const { id: detector, scope, emitsLinkKinds, defaultConfidence } = extension.manifest;
    const inputs = nodes
      .filter((node) => meetsPreconditions(extension.manifest, node))
      .map(({ path, kind, adapter, frontmatter, body }) => ({
        path,
        kind,
        adapter,
        frontmatter: scope === 'body' ? {} : frontmatter,
        body: scope === 'frontmatter' ? '' : body,
      }));
    const answers = await registry.call(extension, { method: 'detect', inputs, returns: foundLinks });
    for (const [index, { path }] of inputs.entries()) {
      for (const found of answers[index] ?? []) {
        const kind = linkKind.options.find((option) => option === found.kind);
        if (!kind || !emitsLinkKinds.includes(kind)) {
          const message = `The detector ${detector} does not declare ${found.kind} links, so one in ${path} was rejected.`;
          issues.push({ rule_id: 'detector-kind-violation', severity: 'warn', nodes: [path], message });
        } else if (!url.test(found.target)) {
          const line = found.line === undefined ? null : found.line + (bodyLines.get(path) ?? 1) - 1;
          const { source, target, resolved } = endsOf(targets, path, { ...found, kind });
          links.push({
            source,
            target,
            kind,
            confidence: found.confidence ?? defaultConfidence,
            detector,
            line,
            resolved,
          });
        }
      }
    }
  }
  const between = links.filter(({ source, target }) => source !== target);
  return { links: sortedOnce(between, (link) => [link.source, link.target, link.kind, link.detector]), issues };
}

/** A link always starts at a node, so one whose other end is not a node can't be turned round. */
function endsOf(targets: Targets, path: string, found: FoundLink) {
  const { target, resolved } = targets.resolve(path, found);
  return found.reversed && resolved === 'node'
    ? { source: target, target: path, resolved }
    : { source: path, target, resolved };
}
