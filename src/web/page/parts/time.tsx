import { useEffect, useState } from 'react';
import { formatDuration } from '../../../base/quantities.js';
import { formatTime } from '../../../display/format.js';

function useNow(everyMs: number): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick((count) => count + 1), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return Date.now();
}

/** How long ago or from now, with the time itself on hover. */
export function When({ at }: { at: number }) {
  const distance = at - useNow(5000);
  const size = Math.abs(distance);
  const unit = size < 60_000 ? 1000 : 60_000;
  const amount = formatDuration(Math.round(size / unit) * unit);
  return (
    <time dateTime={new Date(at).toISOString()} title={formatTime(at)}>
      {size < 5000 ? 'now' : distance < 0 ? `${amount} ago` : `in ${amount}`}
    </time>
  );
}

export function Took({ of }: { of: { started_at: number | null; ended_at: number | null; state: string } }) {
  const { started_at, ended_at, state } = of;
  if (started_at !== null && ['running', 'dispatched'].includes(state)) {
    return <Elapsed since={started_at} />;
  }
  return started_at !== null && ended_at !== null && formatDuration(Math.max(0, ended_at - started_at));
}

function Elapsed({ since }: { since: number }) {
  return formatDuration(Math.max(1000, useNow(1000) - since));
}

export function clockTime(at: number): string {
  return formatTime(at).slice(11, 16);
}
