import * as z from '../../base/zod.js';
import type { Graph, Issue } from '../plugins/api.js';
import type { Loaded } from '../plugins/load-plugin.js';
import { severity } from '../plugins/manifests.js';
import { meetsPreconditions } from '../plugins/preconditions.js';
import { sortedOnce } from './order.js';
import type { Project } from './project.js';

const foundIssues = z.array(
  z.object({
    message: z.string(),
    rule_id: z.string().optional(),
    severity: severity.optional(),
    nodes: z.array(z.string()).default([]),
    line: z.int().min(1).optional().catch(undefined),
  }),
);

export async function evaluateRule(project: Project, rule: Loaded<'rule'>, graph: Graph): Promise<Issue[]> {
  const { id, consumes, configurable, emitsRuleIds, defaultSeverity } = rule.manifest;
  const nodes = graph.nodes.filter((node) => meetsPreconditions(rule.manifest, node));
  if (nodes.length === 0 && graph.nodes.length > 0) {
    return [];
  }
  const paths = new Set(nodes.map(({ path }) => path));
  const view = {
    nodes: consumes === 'links' ? [] : nodes,
    links: consumes === 'nodes' ? [] : graph.links.filter(({ source }) => paths.has(source)),
  };
  const context = { config: configurable && Object.hasOwn(project.rules, id) ? project.rules[id] : {} };
  const call = { method: 'evaluate', inputs: [view], context, returns: foundIssues };
  const issues = (await project.registry.call(rule, call)).flat().map((found) => ({
    rule_id: found.rule_id ?? emitsRuleIds[0] ?? id,
    severity: found.severity ?? defaultSeverity,
    nodes: found.nodes,
    message: found.message,
    ...(found.line !== undefined && { line: found.line }),
  }));
  const violations = issues
    .filter(({ rule_id }) => !emitsRuleIds.includes(rule_id))
    .map(({ rule_id }): Issue => {
      const message = `The rule ${id} emitted ${rule_id}, which it does not declare.`;
      return { rule_id: 'rule-id-violation', severity: 'warn', nodes: [], message };
    });
  return sortIssues([...issues, ...violations]);
}

/** The gravest first. */
export function sortIssues(issues: Issue[]): Issue[] {
  return sortedOnce(issues, (issue) => [
    severity.options.indexOf(issue.severity),
    issue.rule_id,
    issue.nodes,
    String(issue.line ?? 0).padStart(16),
    issue.message,
  ]);
}
