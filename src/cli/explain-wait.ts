import { formatCount } from '../base/quantities.js';
import { describeWait } from '../display/format.js';
import type { Overview } from '../protocol/daemon.js';
import type { Wait } from '../protocol/records.js';
import type { Context } from './context.js';

const patienceMs = 5000;

/** Tells a person who follows a run why it has not started, if that is still so after a few seconds. */
export function explainWait(cli: Context, id: string): void {
  const explain = async () => {
    const { occurrence } = await cli.query('occurrences.inspect', { occurrence_id: id });
    const isUnstarted = occurrence.state === 'queued' || occurrence.state === 'reserved';
    const cause = isUnstarted && causeOfWait(await cli.query('daemon.overview', {}), occurrence.waits_for);
    if (cause) {
      cli.note(`[sal] Not started yet: ${cause}.`);
    }
  };
  // The follower's own requests report any failure.
  cli.after(patienceMs, () => explain().catch(() => {}));
}

function causeOfWait({ daemon, counts: { running = 0 } }: Overview, wait?: Wait): string | undefined {
  if (!daemon.ready) {
    return `the daemon is not ready (${daemon.reason})`;
  }
  if (wait && wait.cause !== 'slot') {
    return `it waits for ${describeWait(wait)}`;
  }
  const others = formatCount(running, 'other run is', 'other runs are');
  return running > 0 ? `${others} under way. See \`sal status\`, and the setting \`concurrency\`` : undefined;
}
