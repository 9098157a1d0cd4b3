import { SalError } from '../../base/errors.js';
import { globMatcher } from '../../workspace/path-patterns.js';
import type { Graph, Node } from '../plugins/api.js';
import { nodeKind, stability } from '../plugins/manifests.js';

type Test = (node: Node, troubled: Set<string>) => boolean;

const hint = 'A filter is terms such as kind=skill,agent path=plugins/** adapter=claude stability=stable has=issues.';

function oneOf(key: string, values: string[], known: string[]): string[] {
  const unknown = values.find((value) => !known.includes(value));
  if (unknown !== undefined) {
    throw new SalError('invalid_input', `In a filter, ${key} is one of ${known.join(', ')}, not "${unknown}".`, hint);
  }
  return values;
}

function parseTerm(term: string): Test {
  const [, key, value = ''] = /^(\w+)\s*[=:]\s*(.+)$/s.exec(term) ?? [];
  const values = value.split(/,(?![^{]*\})/).flatMap((each) => each.trim() || []);
  switch (key) {
    case 'kind':
      oneOf(key, values, nodeKind.options);
      return (node) => values.includes(node.kind);
    case 'stability':
      oneOf(key, values, stability.options);
      return (node) => values.includes(node.stability ?? 'stable');
    case 'has':
      oneOf(key, values, ['issues']);
      return (node, troubled) => troubled.has(node.path);
    case 'adapter':
    case 'name':
      return (node) => values.includes(node[key]);
    case 'path': {
      const matches = globMatcher(values);
      return (node) => matches(node.path);
    }
    default:
      throw new SalError('invalid_input', `${JSON.stringify(term)} is not a filter.`, hint);
  }
}

/** Returns a function that keeps the nodes which meet every term, with their issues and the links among them. */
export function parseFilter(expressions: string[]): (graph: Graph) => Graph {
  const tests = expressions.flatMap((expression) => expression.trim().split(/[\s;,]+(?=\w+=)/)).map(parseTerm);
  return (graph) => {
    if (tests.length === 0) {
      return graph;
    }
    const troubled = new Set(graph.issues.flatMap((issue) => issue.nodes));
    const nodes = graph.nodes.filter((node) => tests.every((test) => test(node, troubled)));
    const kept = new Set(nodes.map(({ path }) => path));
    return {
      nodes,
      links: graph.links.filter((link) => kept.has(link.source) && (link.resolved !== 'node' || kept.has(link.target))),
      issues: graph.issues.filter((issue) => issue.nodes.length === 0 || issue.nodes.some((path) => kept.has(path))),
    };
  };
}
