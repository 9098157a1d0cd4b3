import * as z from '../../base/zod.js';
import type { Confidence, FoundLink, Issue, Link, Node } from '../plugins/api.js';
import { confidence, linkKind } from '../plugins/manifests.js';
import { meetsPreconditions } from '../plugins/preconditions.js';
import type { Registry } from '../plugins/registry.js';
import { NameTargets } from './name-targets.js';
import type { ReadNodes } from './nodes.js';
import { sortedOnce } from './order.js';
import { PathTargets } from './path-targets.js';
import type { Resolution } from './resolution.js';
import type { Surroundings } from './surroundings.js';

const foundLinks = z.array(
  z.object({
    target: z.string().min(1),
    kind: z.string(),
    by: z.enum(['path', 'trigger', 'name']).optional(),
    to: z.enum(['agent', 'skill']).optional().catch(undefined),
    tentative: z.boolean().optional().catch(undefined),
    confidence: confidence.optional(),
    line: z.int().min(1).optional(),
    reversed: z.boolean().optional(),
  }),
);
const url = /^[a-z][a-z\d+.-]*:\/\//i;

/** Shows each detector one node at a time, and only the part of it that the detector declared. */
export async function detectLinks(registry: Registry, { nodes, bodyLines }: ReadNodes, surroundings: Surroundings) {
  const resolve = resolver(nodes, surroundings);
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
      for (const found of firstOfEach(answers[index] ?? [])) {
        const kind = linkKind.options.find((option) => option === found.kind);
        if (!kind || !emitsLinkKinds.includes(kind)) {
          const message = `The detector ${detector} does not declare ${found.kind} links, so one in ${path} was rejected.`;
          issues.push({ rule_id: 'detector-kind-violation', severity: 'warn', nodes: [path], message });
        } else if (!url.test(found.target)) {
          const line = found.line === undefined ? null : found.line + (bodyLines.get(path) ?? 1) - 1;
          const link = { ...found, kind, confidence: found.confidence ?? defaultConfidence };
          links.push(...linkOf({ source: path, detector, line }, link, resolve(path, link)));
        }
      }
    }
  }
  const between = links.filter(({ source, target }) => source !== target);
  return { links: sortedOnce(between, (link) => [link.source, link.target, link.kind, link.detector]), issues };
}

/** A file may say the same thing a thousand times. */
function firstOfEach(found: z.output<typeof foundLinks>) {
  const seen = new Set<string>();
  return found.filter(({ line, ...link }) => {
    const key = JSON.stringify(link);
    return !seen.has(key) && seen.add(key);
  });
}

function resolver(nodes: Node[], surroundings: Surroundings) {
  const [paths, names] = [new PathTargets(nodes, surroundings), new NameTargets(nodes)];
  return (source: string, found: FoundLink) => ((found.by ?? 'path') === 'path' ? paths : names).resolve(source, found);
}

/** None for a tentative link that leads nowhere, unless the project shows that it was meant. */
function linkOf(
  { source, detector, line }: Pick<Link, 'source' | 'detector' | 'line'>,
  found: FoundLink & { confidence: Confidence },
  resolution: Resolution,
): Link[] {
  const { kind, confidence, reversed, tentative } = found;
  if (resolution.resolved !== null) {
    const { target, resolved } = resolution;
    // A link always starts at a node, so one whose other end is not a node can't be turned round.
    const ends = reversed && resolved === 'node' ? { source: target, target: source } : { source, target };
    return [{ ...ends, kind, confidence, detector, line, resolved }];
  }
  const { suggestion, seemsMeant, mayBeElsewhere } = resolution;
  if (tentative && !seemsMeant) {
    return [];
  }
  const judged = tentative || (mayBeElsewhere && confidence === 'high') ? 'medium' : confidence;
  const link = { source, target: found.target, kind, confidence: judged, detector, line, resolved: null };
  return [suggestion === undefined ? link : { ...link, suggestion }];
}
