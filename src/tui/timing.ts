import { SalError } from '../base/errors.js';
import { parseCount, parseDuration } from '../base/quantities.js';
import { formatTime } from '../display/format.js';
import { describeInterval } from '../display/schedules.js';
import type { Schedule, ScheduleInput, TimedSchedule } from '../protocol/schedules.js';
import { previewSlots } from '../triggers/schedules/preview.js';
import type { Field } from './dialogs.js';
import { type Line, labelled } from './text.js';

type TimingValues = Record<'timing' | 'zone' | 'missed' | 'catchUp', string>;

const forms = 'every 15m, daily 09:00, cron 0 3 * * mon, at 02:00, after NAME, watch GLOB, or manual';

/** A schedule in the words that `scheduleFrom` reads. */
export function timingText(schedule: Schedule | null): string {
  switch (schedule?.kind) {
    case 'interval':
      return describeInterval(schedule.every_ms);
    case 'daily':
      return `daily ${schedule.time}`;
    case 'cron':
      return `cron ${schedule.expression}`;
    case 'once':
      return `at ${new Date(schedule.at).toISOString()}`;
    case 'after':
      return `after ${schedule.name}`;
    case 'boot':
      return 'cron @reboot';
    case 'watch':
      return `watch ${schedule.globs.join(' ')}`;
    default:
      return 'manual';
  }
}

function timed(schedule: Schedule | null): TimedSchedule | undefined {
  return schedule && 'missed' in schedule ? schedule : undefined;
}

export function timingFields(schedule: Schedule | null): Record<keyof TimingValues, Field> {
  const zone = schedule && 'gap' in schedule ? schedule.timezone : Intl.DateTimeFormat().resolvedOptions().timeZone;
  return {
    timing: { label: 'Timing', value: timingText(schedule), hint: forms },
    zone: { label: 'Time zone', value: zone, hint: 'for daily and cron timing, such as Asia/Kolkata' },
    missed: {
      label: 'Missed',
      value: timed(schedule)?.missed,
      options: ['catch_up', 'skip'],
      hint: 'what to do about slots that pass while the daemon is down',
    },
    catchUp: {
      label: 'Catch up',
      value: String(timed(schedule)?.max_catch_up ?? 1),
      hint: 'on at most this many slots, 1 to 8',
    },
  };
}

/** The next slots in local time. A timing that is half typed has none yet. */
export function slotsPreview(values: TimingValues, before: Schedule | null = null): Line | null {
  try {
    const schedule = scheduleFrom(values, before);
    const slots = schedule ? previewSlots(schedule, Date.now(), 3).map(formatTime).join('  ') : 'only when asked';
    return labelled('Would run', slots, 'cyan');
  } catch {
    return null;
  }
}

/** What the fields don't cover stays as it was `before`: the anchor of an unchanged interval, jitter and the DST choices. */
export function scheduleFrom(values: TimingValues, before: Schedule | null = null): ScheduleInput | null {
  const [, kind = '', rest = ''] = /^(\S*)\s*(.*)$/s.exec(values.timing) ?? [];
  const missed = {
    missed: values.missed as TimedSchedule['missed'],
    max_catch_up: parseCount(values.catchUp),
    jitter_ms: timed(before)?.jitter_ms,
  };
  const changes = before && 'gap' in before ? { gap: before.gap, fold: before.fold } : {};
  switch (kind.toLowerCase()) {
    case 'manual':
      return null;
    case 'every': {
      const every_ms = parseDuration(rest);
      const anchor = before?.kind === 'interval' && before.every_ms === every_ms ? before.anchor : undefined;
      return { kind: 'interval', every_ms, anchor, ...missed };
    }
    case 'daily':
      return { kind: 'daily', time: rest.replace(/^at\s+/i, ''), timezone: values.zone, ...changes, ...missed };
    case 'cron':
      return { kind: 'cron', expression: rest, timezone: values.zone, ...changes, ...missed };
    case 'at':
      return { kind: 'once', at: rest, timezone: values.zone, ...missed };
    case 'after':
      return { kind: 'after', name: rest };
    case 'watch': {
      const earlier = before?.kind === 'watch' ? before : undefined;
      return timingText(before) === values.timing ? before : { ...earlier, kind: 'watch', globs: rest.split(/\s+/) };
    }
    default:
      throw new SalError('invalid_input', `${JSON.stringify(values.timing)} is not a timing.`, `Write ${forms}.`);
  }
}
