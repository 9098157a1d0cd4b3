import { hostname } from 'node:os';
import { sha256 } from '../../base/digest.js';
import { SalError } from '../../base/errors.js';
import { formatDuration } from '../../base/quantities.js';
import { latestInstant, type Schedule } from '../../protocol/schedules.js';
import { resolveMoment } from './moment.js';
import { cronTimes, dailyTimes, type WallTimes } from './wall-times.js';
import { dayMs, type Shift, Zone } from './zones.js';

export interface SlotRange {
  first: number;
  last: number;
  count: number;
}

/** The instants of a schedule. */
export interface Slots {
  /** The first that is strictly later. */
  after(instant: number): number | undefined;
  /** Those later than `from` and no later than `through`, without listing them. */
  between(from: number, through: number): SlotRange | undefined;
}

type Zoned = Extract<Schedule, { kind: 'daily' | 'cron' }>;

/** The longest that a date takes to fall on the same day of the week again. */
const searchDays = 41 * 366;
const gapsCompared = 64;

export function slotsOf(schedule: Schedule): Slots {
  switch (schedule.kind) {
    case 'interval':
      return intervalSlots(schedule.anchor ?? 0, schedule.every_ms);
    case 'daily':
    case 'cron':
      return zonedSlots(schedule);
    case 'once':
      // The next would lie past the end of time.
      return intervalSlots(Number(schedule.at), latestInstant + 1);
    default:
      return { after: () => undefined, between: () => undefined };
  }
}

export function slotsAfter(schedule: Schedule, from: number, count: number): number[] {
  const slots = slotsOf(schedule);
  const found: number[] = [];
  for (let slot = slots.after(from); slot !== undefined; slot = slots.after(slot)) {
    if (found.push(slot) >= count) {
      break;
    }
  }
  return found;
}

/** Fixes what is counted from `now`, and refuses a schedule that can't be followed from then on. */
export function settleSchedule(schedule: Schedule, now: number): Schedule {
  const settled = fixedAt(schedule, now);
  if (!('missed' in settled)) {
    return settled;
  }
  if (slotsAfter(settled, now, 1).length === 0) {
    const hint = 'Check that its dates exist, and that its times are not all lost when the clocks go forward.';
    throw new SalError('invalid_input', 'This schedule can never fire.', hint);
  }
  const gapMs = settled.jitter_ms ? shortestGapMs(settled, now) : 0;
  if ((settled.jitter_ms ?? 0) > gapMs) {
    const message = `Its slots can be ${formatDuration(gapMs)} apart, so this much jitter would put a run off past the next.`;
    throw new SalError('invalid_input', message, 'Give less.');
  }
  return settled;
}

export function shortestGapMs(schedule: Schedule, now: number): number {
  const slots = slotsAfter(schedule, now, gapsCompared);
  return Math.min(...slots.slice(1).map((slot, index) => slot - (slots[index] as number)));
}

function fixedAt(schedule: Schedule, now: number): Schedule {
  if (schedule.kind === 'cron' && schedule.expression.toLowerCase() === '@reboot') {
    if (schedule.jitter_ms) {
      throw new SalError('invalid_input', '@reboot has no slots for jitter to move.');
    }
    return { kind: 'boot' };
  }
  if (schedule.kind === 'once') {
    return { ...schedule, at: resolveMoment(schedule.at, schedule.timezone, now) };
  }
  return schedule.kind === 'interval' ? { ...schedule, anchor: schedule.anchor ?? now } : schedule;
}

/** How long a slot's run is put off. It depends on nothing but the host, the schedule's name and the slot. */
export function jitterOf(schedule: Schedule | null, name: string, slot: number, host = hostname()): number {
  const mostMs = schedule && 'missed' in schedule ? schedule.jitter_ms : 0;
  return mostMs ? Number.parseInt(sha256(JSON.stringify([host, name, slot])).slice(0, 12), 16) % mostMs : 0;
}

function intervalSlots(anchor: number, everyMs: number): Slots {
  const countThrough = (instant: number) => Math.max(0, Math.floor((instant - anchor) / everyMs) + 1);
  return {
    after(instant) {
      const slot = anchor + countThrough(instant) * everyMs;
      return slot <= latestInstant ? slot : undefined;
    },
    between(from, through) {
      const count = countThrough(through) - countThrough(from);
      const first = anchor + countThrough(from) * everyMs;
      return count > 0 ? { first, last: first + (count - 1) * everyMs, count } : undefined;
    },
  };
}

function zonedSlots(schedule: Zoned): Slots {
  const slotsOfDay = dayPatterns(schedule);
  return {
    after(instant) {
      const firstDay = Math.floor(instant / dayMs);
      for (let day = firstDay; day < firstDay + searchDays; day++) {
        const time = slotsOfDay(day).find((candidate) => day * dayMs + candidate > instant);
        if (time !== undefined) {
          return day * dayMs + time;
        }
      }
      return undefined;
    },
    between(from, through) {
      let range: SlotRange | undefined;
      for (let start = Math.floor(from / dayMs) * dayMs; start <= through; start += dayMs) {
        const all = slotsOfDay(start / dayMs);
        const isWhole = start > from && start + dayMs <= through;
        const times = isWhole ? all : all.filter((time) => start + time > from && start + time <= through);
        if (times.length > 0) {
          const first = range?.first ?? start + (times[0] ?? 0);
          range = { first, last: start + (times.at(-1) ?? 0), count: (range?.count ?? 0) + times.length };
        }
      }
      return range;
    },
  };
}

/** The slots of each UTC day, in milliseconds from its start. Days that are alike share one answer. */
function dayPatterns(schedule: Zoned): (day: number) => number[] {
  const zone = Zone.named(schedule.timezone);
  const wall = schedule.kind === 'daily' ? dailyTimes(schedule.time) : cronTimes(schedule.expression);
  const patterns = new Map<string, number[]>();
  return (day) => {
    const localDays = [-1, 0, 1].filter((distance) => wall.includes(day + distance));
    if (localDays.length === 0) {
      return [];
    }
    const around = zone.shiftAround(day);
    const shift = { ...around, at: around.at - day * dayMs };
    const key = `${localDays} ${shift.before} ${shift.after} ${shift.at}`;
    const pattern = patterns.get(key) ?? patternOf(localDays, shift, wall, schedule);
    patterns.set(key, pattern);
    return pattern;
  };
}

function patternOf(localDays: number[], shift: Shift, wall: WallTimes, schedule: Zoned): number[] {
  const wallTimes = localDays.flatMap((distance) => wall.times.map((time) => distance * dayMs + time));
  const instants = wallTimes.flatMap((time) => instantsOf(time, shift, wall, schedule));
  return [...new Set(instants)].filter((time) => time >= 0 && time < dayMs).sort((left, right) => left - right);
}

function instantsOf(wallTime: number, { before, after, at }: Shift, wall: WallTimes, { gap, fold }: Zoned): number[] {
  const firstPass = wallTime - before < at ? [wallTime - before] : [];
  const secondPass = wallTime - after >= at ? [wallTime - after] : [];
  const passes = [...firstPass, ...secondPass];
  if (passes.length === 0) {
    return gap === 'next' ? [at] : [];
  }
  if (passes.length === 1 || wall.isEveryHour) {
    return passes;
  }
  return fold === 'first' ? firstPass : secondPass;
}
