import { validate } from '../../base/validation.js';
import { schedule } from '../../protocol/schedules.js';
import { settleSchedule, slotsAfter } from './slots.js';
import { timingWarnings } from './timing-warnings.js';

export function previewSlots(input: unknown, from: number, count: number): number[] {
  return slotsAfter(settleSchedule(validate(schedule, input, 'schedule'), from), from, count);
}

export function previewWarnings(input: unknown): string[] {
  return timingWarnings(validate(schedule, input, 'schedule'));
}
