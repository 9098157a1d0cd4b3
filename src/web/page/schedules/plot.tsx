import { scaleLinear } from 'd3-scale';
import { Link } from 'wouter';
import { formatTime } from '../../../display/format.js';
import type { RunFigures } from '../../../protocol/timeline.js';
import { useAddress } from '../data/hosts.js';
import { Card } from '../parts/layout.js';
import { stateText, toneOf } from '../parts/state.js';

interface PlotProps {
  title: string;
  runs: RunFigures[];
  of: 'runtime_ms' | 'cost_usd';
  format(value: number): string;
}

/** A bar for each run. Durations are ticked in their largest unit, so that the ticks are round. */
export function Plot({ title, runs, of, format }: PlotProps) {
  const address = useAddress();
  const values = runs.flatMap((run) => run[of] ?? []).sort((a, b) => a - b);
  const most = values.at(-1) || 1;
  const unit = (of === 'runtime_ms' && [3_600_000, 60_000].find((size) => most >= 2 * size)) || 1;
  const scale = scaleLinear([0, most / unit], [0, 100]).nice(3);
  const [first, last] = [runs[0], runs.at(-1)].map((run) => formatTime(run?.started_at ?? null).slice(0, -3));
  return (
    <Card title={title} actions={<span className="muted">median {format(values[values.length >> 1] ?? 0)}</span>}>
      <div className="plot">
        <div className="bars">
          {scale.ticks(3).map((tick) => (
            <span
              key={tick}
              style={{ bottom: `${scale(tick)}%` }}
              data-label={tick === 0 ? '0' : format(tick * unit)}
            />
          ))}
          {runs.map((run) => (
            <Link
              key={run.id}
              href={address(`/runs/${run.id}`)}
              data-tone={toneOf(run)}
              style={{ height: `${scale((run[of] ?? 0) / unit)}%` }}
              title={`${format(run[of] ?? 0)}, ${stateText(run)}, ${formatTime(run.started_at)}`}
              tabIndex={-1}
            />
          ))}
        </div>
        <p>
          <small>{first}</small> <small>{last}</small>
        </p>
      </div>
    </Card>
  );
}
