import type { Schedule } from '../../protocol/schedules.js';
import { stepWarnings } from './wall-times.js';
import { zoneWarnings } from './zones.js';

/** Where a valid timing is likely to mean something else than its author thinks. */
export function timingWarnings(schedule: Schedule | null | undefined): string[] {
  if (!schedule || schedule.kind === 'interval') {
    return [];
  }
  return [...(schedule.kind === 'cron' ? stepWarnings(schedule.expression) : []), ...zoneWarnings(schedule.timezone)];
}
