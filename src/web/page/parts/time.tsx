import { useEffect, useState } from 'react';
import { formatDuration } from '../../../base/quantities.js';
import { formatTime } from '../../../display/format.js';
import { runningTime } from '../../../display/runs.js';
import type { Attempt, Occurrence } from '../../../protocol/records.js';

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

export function Took({ of }: { of: Occurrence | Attempt }) {
  const spent = runningTime(of);
  if (['running', 'dispatched'].includes(of.state)) {
    return <Counting key={spent} from={spent ?? 0} />;
  }
  return spent !== null && formatDuration(spent);
}

/** Counts on from the running time that was last read. */
function Counting({ from }: { from: number }) {
  const [readAt] = useState(Date.now);
  return formatDuration(Math.max(1000, from + useNow(1000) - readAt));
}

export function clockTime(at: number): string {
  return formatTime(at).slice(11, 16);
}
