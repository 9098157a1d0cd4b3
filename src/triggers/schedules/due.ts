import type { TimedSchedule } from '../../protocol/schedules.js';
import { type SlotRange, slotsAfter, slotsOf } from './slots.js';

/** How late a slot may be observed under the `skip` policy. */
const promptMs = 1000;

/** Divides the slots after `cursor`, up to `now`, into those that run and those that were missed. */
export function dueSlots(schedule: TimedSchedule, cursor: number, now: number): { run: number[]; missed?: SlotRange } {
  const slots = slotsOf(schedule);
  if (schedule.missed === 'catch_up') {
    const run = slotsAfter(schedule, cursor, schedule.max_catch_up).filter((slot) => slot <= now);
    return { run, missed: slots.between(run.at(-1) ?? cursor, now) };
  }
  const latest = slots.between(Math.max(cursor, now - promptMs - 1), now)?.last;
  return { run: latest === undefined ? [] : [latest], missed: slots.between(cursor, (latest ?? now + 1) - 1) };
}
