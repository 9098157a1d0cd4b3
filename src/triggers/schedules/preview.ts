import { SalError } from '../../base/errors.js';
import { validate } from '../../base/validation.js';
import { schedule } from '../../protocol/schedules.js';
import { settleSchedule, slotsAfter } from './slots.js';
import { timingWarnings } from './timing-warnings.js';

export function previewSlots(input: unknown, from: number, count: number): number[] {
  const settled = settleSchedule(validate(schedule, input, 'schedule'), from);
  if (!('missed' in settled)) {
    throw new SalError('invalid_input', 'This timing has no slots to show: an event starts it, and no clock.');
  }
  return slotsAfter(settled, from, count);
}

export function previewWarnings(input: unknown): string[] {
  return timingWarnings(validate(schedule, input, 'schedule'));
}
