import { join } from 'node:path';
import type { Issue, NodeKind, NodeWithBody } from '../plugins/api.js';
import { isGuess } from '../plugins/builtin/layout.js';
import { nodeKind, stability } from '../plugins/manifests.js';
import { meetsPreconditions } from '../plugins/preconditions.js';
import type { Registry } from '../plugins/registry.js';
import { readMarkdown, unreadable } from './files.js';
import type { FrontMatter } from './front-matter.js';
import { frontMatterIssues } from './front-matter-issues.js';
import { Namespaces } from './namespaces.js';
import { type KnownFrontMatter, type ParsedNode, parseNode } from './parse-node.js';
import { Surroundings } from './surroundings.js';
import { nameFromPath, triggersOf } from './triggers.js';

export interface ReadNodes {
  nodes: NodeWithBody[];
  /** The line of each node's file on which its body begins. */
  bodyLines: Map<string, number>;
  issues: Issue[];
}

export interface File {
  path: string;
  parsed: ParsedNode;
  /** Why it could not be read. */
  problem?: string;
}

export function readFiles(project: string, paths: string[], known: KnownFrontMatter): File[] {
  return paths.map((path) => {
    const { text, problem } = readMarkdown(join(project, path));
    return { path, problem, parsed: parseNode(text, known) };
  });
}

/** A file is a node when exactly one adapter claims it. */
export async function classify(
  registry: Registry,
  files: File[],
  surroundings = new Surroundings(registry.options.project),
): Promise<ReadNodes> {
  const namespaces = new Namespaces(surroundings);
  const result: ReadNodes = { nodes: [], bodyLines: new Map(), issues: [] };
  const claims = await claimsOn(registry, files, result.issues);
  for (const [index, { path, parsed, problem }] of files.entries()) {
    const [claim, ...rivals] = withoutGuess(path, claims[index] ?? []);
    if (claim && problem) {
      result.issues.push(unreadable(path, problem));
    } else if (claim && rivals.length > 0) {
      const adapters = [claim, ...rivals].map(({ adapter }) => adapter).sort();
      const message = `${path} is claimed by the adapters ${adapters.join(' and ')}, and was left unclassified.`;
      result.issues.push({ rule_id: 'adapter-ambiguous', severity: 'error', nodes: [path], message });
    } else if (claim) {
      result.nodes.push(toNode(path, claim, parsed, namespaces.of(path)));
      result.bodyLines.set(path, parsed.bodyLine);
      result.issues.push(...frontMatterIssues(path, parsed));
    }
  }
  return result;
}

const kindOrNone = nodeKind.nullable();

interface Claim {
  adapter: string;
  kind: NodeKind;
}

function withoutGuess(path: string, claims: Claim[]): Claim[] {
  return claims.length > 1 && isGuess(path) ? claims.filter(({ adapter }) => adapter !== 'claude') : claims;
}

async function claimsOn(registry: Registry, files: File[], issues: Issue[]): Promise<Claim[][]> {
  const inputs = files.map(({ path, parsed: { frontmatter, body } }) => ({ path, frontmatter, body }));
  const claims = files.map((): Claim[] => []);
  for (const extension of registry.all('adapter')) {
    const { id: adapter, emits } = extension.manifest;
    const kinds = await registry.call(extension, { method: 'classify', inputs, returns: kindOrNone });
    for (const [index, { path, frontmatter }] of inputs.entries()) {
      const kind = kinds[index];
      if (kind && !emits.includes(kind)) {
        const message = `The adapter ${adapter} gave ${path} the kind ${kind}, which it does not declare.`;
        issues.push({ rule_id: 'adapter-kind-violation', severity: 'warn', nodes: [path], message });
      } else if (kind && meetsPreconditions(extension.manifest, { kind, adapter, frontmatter })) {
        claims[index]?.push({ adapter, kind });
      }
    }
  }
  return claims;
}

function toNode(path: string, { kind, adapter }: Claim, parsed: ParsedNode, namespace: string | null): NodeWithBody {
  const { frontmatter } = parsed;
  const textOf = (value: unknown) => (['string', 'number'].includes(typeof value) && String(value).trim()) || null;
  const name = textOf(frontmatter.name) ?? nameFromPath(path, kind);
  const maturity = (frontmatter.metadata as FrontMatter | null | undefined)?.stability ?? frontmatter.stability;
  return {
    path,
    kind,
    adapter,
    name,
    description: textOf(frontmatter.description),
    stability: stability.options.find((option) => option === maturity) ?? null,
    namespace,
    triggers: triggersOf({ path, kind, name, namespace }),
    tools: parsed.tools,
    allowed_tools: parsed.allowedTools,
    frontmatter,
    body_hash: parsed.bodyHash,
    frontmatter_hash: parsed.frontmatterHash,
    body: parsed.body,
  };
}
