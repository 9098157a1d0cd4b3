import { AlertFillIcon } from '@primer/octicons-react';
import { useMemo } from 'react';
import type { Graph, Node } from '../../../audit/plugins/api.js';
import { printable } from '../../../base/printable.js';
import { severityColours } from '../../../display/format.js';
import { box, type Drawing, draw } from './layout.js';

interface Props {
  graph: Graph;
  /** Those to draw. */
  nodes: Node[];
  zoom: string;
  chosen: string;
  onChoose(path: string): void;
}

/** Level at both ends of each leg, as the links run. */
function curveThrough(points: Drawing['edges'][number]['points']): string {
  const legs = points.map(({ x, y }, index) => {
    const from = points[index - 1];
    return from ? `C${(from.x + x) / 2},${from.y} ${(from.x + x) / 2},${y} ${x},${y}` : `M${x},${y}`;
  });
  return legs.join(' ');
}

export function GraphDrawing({ graph: { links, issues }, nodes, zoom, chosen, onChoose }: Props) {
  const { width, height, corners, edges } = useMemo(
    () =>
      draw(
        nodes.map(({ path }) => path),
        links,
      ),
    [nodes, links],
  );
  const worstOf = (path: string) =>
    (['error', 'warn'] as const).find((severity) =>
      issues.some((issue) => issue.severity === severity && issue.nodes.includes(path)),
    );
  return (
    <div className="canvas">
      <div style={{ width, height, zoom }}>
        <svg width={width} height={height} aria-hidden="true">
          <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
            <path d="M0,0 8,4 0,8z" />
          </marker>
          {edges.map(({ source, target, points }) => (
            <path
              key={`${source}\0${target}`}
              className={[source, target].includes(chosen) ? 'edge chosen' : 'edge'}
              d={curveThrough(points)}
              markerEnd="url(#arrow)"
            />
          ))}
        </svg>
        {nodes.map(({ path, name, kind }) => {
          const [corner, worst] = [corners.get(path), worstOf(path)];
          return (
            <button
              key={path}
              type="button"
              className="node"
              data-kind={kind}
              style={{ ...box, left: corner?.x, top: corner?.y }}
              title={printable(path)}
              aria-pressed={path === chosen}
              onClick={() => onChoose(path === chosen ? '' : path)}
            >
              <span className="clip">{printable(name)}</span>
              <small>{kind}</small>
              {worst && (
                <span className="state-icon" data-tone={severityColours[worst]}>
                  <AlertFillIcon size={12} aria-label={worst} />
                </span>
              )}
            </button>
          );
        })}
      </div>
    </div>
  );
}
