import { createRequire } from 'node:module';
import { messageOf, SalError } from '../../base/errors.js';
import { dayMs } from './zones.js';

/** What a schedule asks of the clock on the wall, whatever the zone. */
export interface WallTimes {
  /** Milliseconds after midnight, in order. */
  times: number[];
  isEveryHour: boolean;
  /** `day` counts from 1 January 1970. */
  includes(day: number): boolean;
}

const require = createRequire(import.meta.url);
const fieldNames = ['minute', 'hour', 'dayOfMonth', 'month', 'dayOfWeek'] as const;
const expressionsRemembered = 256;
const parsed = new Map<string, WallTimes>();

const aliases = new Map([
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
  ['@monthly', '0 0 1 * *'],
  ['@weekly', '0 0 * * 0'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@hourly', '0 * * * *'],
]);

export function dailyTimes(time: string): WallTimes {
  const [hour = 0, minute = 0] = time.split(':').map(Number);
  return { times: [(hour * 60 + minute) * 60_000], isEveryHour: false, includes: () => true };
}

export function cronTimes(expression: string): WallTimes {
  if (parsed.size >= expressionsRemembered) {
    parsed.clear();
  }
  try {
    const times = parsed.get(expression) ?? parseCron(expression.toLowerCase());
    parsed.set(expression, times);
    return times;
  } catch (error) {
    const message = `${JSON.stringify(expression)} is not a cron expression: ${messageOf(error)}.`;
    const hint = `Give minute, hour, day of month, month and day of week, or one of ${[...aliases.keys(), '@reboot'].join(', ')}.`;
    throw new SalError('invalid_input', message, hint);
  }
}

function parseCron(expression: string): WallTimes {
  const fields = (aliases.get(expression) ?? expression).split(/\s+/);
  if (fields.length !== fieldNames.length) {
    throw new Error(expression.startsWith('@') ? 'there is no such alias' : `it needs 5 fields, not ${fields.length}`);
  }
  const [minutes = [], hours = [], months = []] = [0, 1, 3].map((position) =>
    valuesOf(fields[position] ?? '', position),
  );
  const [dates = [], weekdays = []] = [2, 4].map((position) =>
    fields[position]?.split(',').map(position === 2 ? dateTest : weekdayTest),
  );
  // As in crontab(5): when neither field of days begins with a star, a day needs to match only one.
  const isEither = [fields[2], fields[4]].every((field) => !/^[*?]/.test(field ?? ''));
  return {
    times: hours.flatMap((hour) => minutes.map((minute) => (hour * 60 + minute) * 60_000)),
    isEveryHour: hours.length === 24,
    includes(day) {
      const date = new Date(day * dayMs);
      const isDate = dates.some((matches) => matches(date));
      const isWeekday = weekdays.some((matches) => matches(date));
      return months.includes(date.getUTCMonth() + 1) && (isEither ? isDate || isWeekday : isDate && isWeekday);
    },
  };
}

type DayTest = (date: Date) => boolean;

function isInLastDays(date: Date, days: number): boolean {
  return new Date(date.getTime() + days * dayMs).getUTCMonth() !== date.getUTCMonth();
}

/** `L` is the last day of the month. */
function dateTest(item: string): DayTest {
  const dates = item === 'l' ? undefined : valuesOf(item, 2);
  return (date) => dates?.includes(date.getUTCDate()) ?? isInLastDays(date, 1);
}

/** `5L` is the last Friday of the month, and `1#2` its second Monday. */
function weekdayTest(item: string): DayTest {
  const [, named = item, last, week] = /^(\d|[a-z]{3})(?:(l)|#([1-5]))$/.exec(item) ?? [];
  const weekdays = valuesOf(named, 4).map((weekday) => weekday % 7);
  return (date) =>
    weekdays.includes(date.getUTCDay()) &&
    (last ? isInLastDays(date, 7) : !week || Math.ceil(date.getUTCDate() / 7) === Number(week));
}

/** Each field's values, and the period after which a step begins again. The days of a month have no fixed number. */
const cycles = [
  { unit: 'minute', period: 'hour', first: 0, last: 59, length: 60, suffix: 'm' },
  { unit: 'hour', period: 'day', first: 0, last: 23, length: 24, suffix: 'h' },
  { unit: 'day', period: 'month', first: 1, last: 31, length: 1, suffix: 'd' },
  { unit: 'month', period: 'year', first: 1, last: 12, length: 12 },
  { unit: 'day', period: 'week', first: 0, last: 6, length: 7, suffix: 'd' },
];

/** Warns of each step of a valid expression that looks like an interval, and doesn't give even gaps. */
export function stepWarnings(expression: string): string[] {
  const fields = expression.toLowerCase().split(/\s+/);
  return fields.flatMap((field, position) => field.split(',').flatMap((item) => stepWarning(item, position) ?? []));
}

function stepWarning(item: string, position: number): string | undefined {
  const [range = '', written = '1'] = item.split('/');
  const step = Number(written);
  const cycle = cycles[position];
  if (step === 1 || !cycle) {
    return undefined;
  }
  const { unit, period, first, last, length, suffix } = cycle;
  const values = valuesOf(item, position);
  const isEven = new Set(values.map((value) => value % length)).size * step === length;
  // A step through part of a field, such as 9-17/3, is a deliberate list.
  const spanned = range.includes('-') ? valuesOf(range, position) : [first, last];
  const isPart = !spanned.includes(last) || Math.min(...spanned) > first + 1;
  if (isEven || (isPart && values.length > 1)) {
    return undefined;
  }
  const listed = values.length > 5 ? `${values.slice(0, 3).join(', ')} … ${values.at(-1)}` : values.join(', ');
  const matched = `cron begins again each ${period}, so it matches only ${unit} ${listed}`;
  const instead = suffix ? `For even gaps, use --every ${step}${suffix}.` : 'List the months that you want.';
  return `"${item}" does not mean every ${step} ${unit}s: ${matched}. ${instead}`;
}

/** Item by item, because cron-parser refuses a list whose items overlap, such as `0,7`, and cron doesn't. */
function valuesOf(field: string, position: number): number[] {
  const { CronExpressionParser } = require('cron-parser') as typeof import('cron-parser');
  const values = field.split(',').flatMap((item) => {
    if (!/^([*?]|(\d+|[a-z]{3})(-(\d+|[a-z]{3}))?)(\/\d+)?$/.test(item)) {
      throw new Error(`"${item}" is not a number, a name, a range or a step`);
    }
    const range = item.replace(/(?<!^sun|^0)-sun/, '-7');
    const alone = fieldNames.map((_, index) => (index === position ? range : '*')).join(' ');
    return CronExpressionParser.parse(alone).fields[fieldNames[position] ?? 'minute'].values.map(Number);
  });
  return [...new Set(values)].sort((left, right) => left - right);
}
