import { printable } from '../base/printable.js';
import { formatDuration } from '../base/quantities.js';
import type { Core } from '../core/core.js';
import { isStuck } from './life/states.js';

/** Gives the host's log, and so the journal, one line when a run starts and one when it ends. */
export function logStartsAndEnds({ signals }: Core): void {
  const underWay = new Set<string>();
  signals.on('occurrence', (occurrence) => {
    const { id, name, state, reason, started_at, ended_at, resolved_at } = occurrence;
    const subject = `${id} ${printable(JSON.stringify(name))}`;
    if (state === 'running' && !underWay.has(id)) {
      underWay.add(id);
      console.error(`${subject} started`);
    } else if (resolved_at !== null || (isStuck(occurrence) && reason !== 'approval')) {
      const took =
        started_at !== null && ended_at !== null ? ` after ${formatDuration(Math.max(0, ended_at - started_at))}` : '';
      console.error(`${subject} ${state}${reason ? ` (${reason})` : ''}${underWay.delete(id) ? took : ''}`);
    }
  });
}
