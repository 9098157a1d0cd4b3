import { Graph as Layout, layout } from '@dagrejs/dagre';
import type { Link } from '../../../audit/plugins/api.js';

export const box = { width: 156, height: 44 };
const gap = 16;
const looseColumns = 4;

interface Point {
  x: number;
  y: number;
}

export interface Drawing {
  width: number;
  height: number;
  /** The top left corner of each node's box. */
  corners: Map<string, Point>;
  edges: { source: string; target: string; points: Point[] }[];
}

/** Links run from left to right. Nodes that have none go in a grid below, so that they don't make one long column. */
export function draw(paths: string[], links: Link[]): Drawing {
  const known = new Set(paths);
  const graph = new Layout().setGraph({ rankdir: 'LR', nodesep: gap, ranksep: 56, marginx: gap, marginy: gap });
  for (const { source, target } of links.filter(
    (link) => known.has(link.source) && known.has(link.target) && link.source !== link.target,
  )) {
    graph
      .setNode(source, { ...box })
      .setNode(target, { ...box })
      .setEdge(source, target, {});
  }
  const linked: string[] = graph.nodes();
  if (linked.length > 0) {
    layout(graph);
  }
  const { width = 0, height = gap } = graph.graph();
  const corners = new Map(
    linked.map((path) => [path, { x: graph.node(path).x - box.width / 2, y: graph.node(path).y - box.height / 2 }]),
  );
  const loose = paths.filter((path) => !corners.has(path));
  const [across, down] = [box.width + gap, box.height + gap];
  for (const [index, path] of loose.entries()) {
    corners.set(path, {
      x: gap + (index % looseColumns) * across,
      y: height + Math.floor(index / looseColumns) * down,
    });
  }
  return {
    width: Math.max(width, gap + Math.min(loose.length, looseColumns) * across),
    height: height + Math.ceil(loose.length / looseColumns) * down,
    corners,
    edges: graph.edges().map(({ v, w }: { v: string; w: string }) => ({
      source: v,
      target: w,
      points: betweenSides(graph.node(v), graph.edge(v, w).points.slice(1, -1), graph.node(w)),
    })),
  };
}

/** From the middle of one box's side to that of the other. A link between neighbouring columns needs no bend. */
function betweenSides(from: Point, bends: Point[], to: Point): Point[] {
  const reach = (Math.sign(to.x - from.x) * box.width) / 2;
  return [{ x: from.x + reach, y: from.y }, ...(bends.length > 1 ? bends : []), { x: to.x - reach, y: to.y }];
}
