import type { Schedule } from '../../protocol/schedules.js';
import { stepWarnings } from './wall-times.js';
import { zoneWarnings } from './zones.js';

/** Where a valid timing is likely to mean something else than its author thinks. */
export function timingWarnings(schedule: Schedule | null | undefined): string[] {
  const ofSteps = schedule?.kind === 'cron' ? stepWarnings(schedule.expression) : [];
  return [
    ...ofSteps,
    ...(schedule && 'timezone' in schedule && schedule.timezone ? zoneWarnings(schedule.timezone) : []),
  ];
}
