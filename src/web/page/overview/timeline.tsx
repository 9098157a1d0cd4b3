import { scaleTime } from 'd3-scale';
import { Link } from 'wouter';
import { printable } from '../../../base/printable.js';
import { formatCount, formatDuration } from '../../../base/quantities.js';
import { formatTime } from '../../../display/format.js';
import { describeTiming } from '../../../display/schedules.js';
import type { Lane, Timeline as Reading, Span } from '../../../protocol/timeline.js';
import { useAddress } from '../data/hosts.js';
import { stateText, toneOf } from '../parts/state.js';
import { clockTime } from '../parts/time.js';

type Place = (span: Span) => { left: string; width: string };

const weekday = new Intl.DateTimeFormat('en', { weekday: 'short' });

export function Timeline({ items, from, to, now, downtime }: Reading) {
  const scale = scaleTime([from, to], [0, 100]).clamp(true);
  const place: Place = (span) => ({ left: `${scale(span.from)}%`, width: `${scale(span.to) - scale(span.from)}%` });
  const ticks = scale.ticks(8).map((date) => ({ date, left: scale(date) }));
  return (
    <div className="timeline">
      <div className="lane axis" aria-hidden="true">
        <div className="track">
          {ticks.map(({ date, left }) => (
            <span
              key={+date}
              style={{ left: `${left}%` }}
              data-hour={date.getHours()}
              hidden={Math.abs(left - 50) < 5 || Math.abs(left - 50) > 48}
            >
              {date.getHours() === 0 ? weekday.format(date) : clockTime(+date)}
            </span>
          ))}
          <b style={{ left: `${scale(now)}%` }}>now</b>
        </div>
      </div>
      <div className="lanes">
        <div className="backdrop">
          <i className="future" style={place({ from: now, to })} />
          {ticks.map(({ date, left }) => (
            <i key={+date} className="gridline" style={{ left: `${left}%` }} />
          ))}
          {downtime.map((span) => (
            <i key={span.to} className="downtime" style={place(span)} {...told(describeDowntime(span))} />
          ))}
        </div>
        {items.map((lane) => (
          <LaneRow key={lane.schedule?.id ?? ''} lane={lane} place={place} />
        ))}
      </div>
    </div>
  );
}

function told(text: string) {
  return { role: 'img', title: text, 'aria-label': text };
}

function describeDowntime({ from, to }: Span): string {
  return `The daemon was down for about ${formatDuration(to - from)}, until ${formatTime(to)}`;
}

/** The marks are for a pointer. The lane's name leads a keyboard to the same runs, as a list. */
function LaneRow({ lane: { schedule, marks, skipped, slots }, place }: { lane: Lane; place: Place }) {
  const address = useAddress();
  const timing = schedule && (schedule.status === 'active' ? describeTiming(schedule.schedule) : schedule.status);
  return (
    <div className="lane">
      <Link href={schedule ? address(`/schedules/${schedule.id}`) : '/runs'} className="lane-name">
        <span className="clip">{printable(schedule?.name ?? 'Single runs')}</span>
        <small className="clip">{printable(timing ?? 'on request')}</small>
      </Link>
      <div className="track">
        {skipped.map(({ first_slot, last_slot, count, reason }) => (
          <i
            key={`${first_slot}${reason}`}
            className="skipped"
            style={place({ from: first_slot, to: last_slot })}
            {...told(`${formatCount(count, 'slot')} skipped (${reason}) from ${formatTime(first_slot)}`)}
          />
        ))}
        {slots.map((slot) => (
          <i
            key={slot}
            className="slot"
            style={{ left: place({ from: slot, to: slot }).left }}
            title={formatTime(slot)}
          />
        ))}
        {marks.map((mark) => {
          const others = mark.count > 1 ? `, and ${formatCount(mark.count - 1, 'other run')}` : '';
          const text = `${printable(mark.name)}: ${stateText(mark)}, ${formatTime(mark.from)}${others}`;
          const href = address(`/runs/${mark.id}`);
          return (
            <Link
              key={mark.id}
              href={href}
              className="mark"
              data-tone={toneOf(mark)}
              style={place(mark)}
              title={text}
              tabIndex={-1}
            />
          );
        })}
      </div>
    </div>
  );
}

const keys = [
  ['mark', 'green', 'succeeded'],
  ['mark', 'red', 'failed'],
  ['mark', 'yellow', 'waiting'],
  ['mark', 'cyan', 'running'],
  ['skipped', 'dim', 'skipped'],
  ['downtime', 'dim', 'down'],
  ['slot', 'dim', 'to come'],
];

export function Legend() {
  return (
    <p className="legend" aria-hidden="true">
      {keys.map(([kind, tone, text]) => (
        <span key={text}>
          <i className={kind} data-tone={tone} /> {text}
        </span>
      ))}
    </p>
  );
}
