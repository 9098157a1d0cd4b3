import { placedMessage } from '../../../base/placed-message.js';
import { printable } from '../../../base/printable.js';
import type { Graph, Link, Renderer } from '../api.js';

function renderer(format: string, contentType: string, lines: (graph: Graph) => string[]): Renderer {
  const render = (graph: Graph) => `${lines(graph).join('\n')}\n`;
  return { id: format, kind: 'renderer', version: '1.0.0', format, contentType, render };
}

function ascii({ nodes, links, issues }: Graph): string[] {
  const linesOf = new Map(nodes.map(({ path, kind }) => [path, [`${path} (${kind})`]]));
  for (const { source, kind, target, resolved } of links) {
    linesOf.get(source)?.push(`  --${kind}--> ${target}${resolved ? '' : ' (missing)'}`);
  }
  const problems = issues.map((issue) => `${issue.severity} ${issue.rule_id}: ${placedMessage(issue)}`);
  return [...[...linesOf.values()].flat(), ...(problems.length > 0 ? ['', ...problems] : [])].map(printable);
}

/** Numbers every end of a link, so that no path has to serve as an identifier. */
function diagram({ nodes, links }: Graph) {
  const labels = new Map(nodes.map(({ path, kind }) => [path, `${path} (${kind})`]));
  for (const end of links.flatMap(({ source, target }) => [source, target])) {
    labels.set(end, labels.get(end) ?? end);
  }
  const ids = new Map([...labels.keys()].map((path, index) => [path, `n${index}`]));
  return {
    boxes: [...labels].map(([path, label]) => ({ id: ids.get(path), label: printable(label) })),
    arrows: links.map((link: Link) => ({ ...link, from: ids.get(link.source), to: ids.get(link.target) })),
  };
}

function mermaid(graph: Graph): string[] {
  const { boxes, arrows } = diagram(graph);
  const quoted = (label: string) => label.replace(/["#&<>`%\\]/g, (character) => `#${character.charCodeAt(0)};`);
  return [
    'flowchart LR',
    ...boxes.map(({ id, label }) => `  ${id}["${quoted(label)}"]`),
    ...arrows.map(({ from, to, kind, resolved }) => `  ${from} ${resolved ? '-->' : '-.->'}|${kind}| ${to}`),
  ];
}

function dot(graph: Graph): string[] {
  const { boxes, arrows } = diagram(graph);
  const quoted = (label: string) => label.replace(/["\\]/g, '\\$&').replaceAll('&', '&amp;');
  return [
    'digraph sal {',
    '  rankdir=LR;',
    '  node [shape=box];',
    ...boxes.map(({ id, label }) => `  ${id} [label="${quoted(label)}"];`),
    ...arrows.map(
      ({ from, to, kind, resolved }) => `  ${from} -> ${to} [label="${kind}"${resolved ? '' : ', style=dashed'}];`,
    ),
    '}',
  ];
}

export default [
  renderer('ascii', 'text/plain', ascii),
  renderer('mermaid', 'text/vnd.mermaid', mermaid),
  renderer('dot', 'text/vnd.graphviz', dot),
  renderer('json', 'application/json', (graph) => [JSON.stringify(graph, null, 2)]),
];
