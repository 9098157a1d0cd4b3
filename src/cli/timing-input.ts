import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../base/quantities.js';
import type { Schedule, ScheduleInput } from '../protocol/schedules.js';
import type { Context } from './context.js';
import { usageError, wholeNumber } from './options.js';

export interface TimingOptions {
  /** False after `--no-schedule`. */
  schedule?: string | false;
  every?: number;
  daily?: string;
  cron?: string;
  tz?: string;
  gap?: string;
  fold?: string;
  missed?: string;
  maxCatchUp?: number;
}

export const timingChoices = '--every, --daily, --cron or --schedule';

export function withTimingOptions(command: Command): Command {
  const choice = (flags: string, help: string, choices: string[]) => new Option(flags, help).choices(choices);
  return command
    .optionsGroup('Timing:')
    .option('--schedule <file>', 'read the timing from a JSON or YAML file')
    .option('--every <duration>', 'run at an interval from now, such as 15m', parseDuration)
    .option('--daily <time>', 'run each day at a time, such as 09:00')
    .option('--cron <expression>', 'run by five cron fields, or an alias such as @hourly')
    .option('--tz <zone>', "the zone of --daily or --cron (default: this host's)")
    .addOption(choice('--gap <policy>', 'for a time that the clocks jump over (default: skip)', ['skip', 'next']))
    .addOption(choice('--fold <pass>', 'for a time that comes twice (default: first)', ['first', 'second']))
    .addOption(choice('--missed <policy>', 'for slots during downtime (default: catch_up)', ['skip', 'catch_up']))
    .option('--max-catch-up <n>', 'catch up on at most this many slots, 1 to 8 (default: 1)', wholeNumber)
    .optionsGroup('Options:');
}

/** The timing that the options give, if they give one. The daemon checks it. */
export async function scheduleFrom(options: TimingOptions): Promise<ScheduleInput | undefined> {
  const { schedule: file, every, daily, cron, tz, gap, fold, missed, maxCatchUp } = options;
  const given = (...values: unknown[]) => values.filter((value) => value !== undefined).length;
  if (given(file, every, daily, cron) > 1) {
    throw usageError(`Give only one of ${timingChoices}.`);
  }
  if (given(tz, gap, fold) > 0 && given(daily, cron) === 0) {
    throw usageError('--tz, --gap and --fold go with --daily or --cron.');
  }
  if (given(missed, maxCatchUp) > 0 && given(every, daily, cron) === 0) {
    throw usageError('--missed and --max-catch-up go with --every, --daily or --cron.');
  }
  if (file || file === '') {
    return readSchedule(file);
  }
  const policy = { missed, max_catch_up: maxCatchUp };
  if (given(daily, cron) === 0) {
    return every === undefined ? undefined : ({ kind: 'interval', every_ms: every, ...policy } as ScheduleInput);
  }
  const when = daily === undefined ? { kind: 'cron', expression: cron } : { kind: 'daily', time: daily };
  return { ...when, timezone: tz ?? hostZone(), gap, fold, ...policy } as ScheduleInput;
}

/** The same for a schedule that exists: a new time on the command line keeps its zone and its policies. */
export async function changedSchedule(cli: Context, definition_id: string, options: TimingOptions) {
  if (!(options.every || options.daily || options.cron)) {
    return scheduleFrom(options);
  }
  const { definition } = await cli.query('schedules.inspect', { definition_id });
  return scheduleFrom({ ...keptFrom(definition.schedule, options), ...options });
}

/** The defaults are spelt out, so that a command which is repeated after its change makes the same request. */
function keptFrom(earlier: Schedule | null, { every }: TimingOptions): TimingOptions {
  const zoned = earlier?.kind === 'interval' ? null : earlier;
  return {
    missed: earlier?.missed ?? 'catch_up',
    maxCatchUp: earlier?.max_catch_up ?? 1,
    ...(every === undefined && { tz: zoned?.timezone, gap: zoned?.gap ?? 'skip', fold: zoned?.fold ?? 'first' }),
  };
}

async function readSchedule(file: string): Promise<ScheduleInput> {
  const { readDocument } = await import('../base/documents.js');
  const schedule = await readDocument(file, { numbers: ['anchor', 'every_ms', 'max_catch_up'] });
  if (typeof schedule !== 'object' || schedule === null || Array.isArray(schedule)) {
    throw usageError(`${file} is not a schedule: it must be a mapping with \`kind\`.`);
  }
  return schedule as ScheduleInput;
}

function hostZone(): string {
  const { timeZone } = new Intl.DateTimeFormat().resolvedOptions();
  if (!timeZone || timeZone === 'Etc/Unknown') {
    throw usageError("This host's time zone has no IANA name.", 'Name one with --tz, such as --tz Europe/Paris.');
  }
  return timeZone;
}

/** Reads an ISO 8601 date or time. Without an offset it is local time. */
export function instant(text: string): number {
  const [, date, time = '00:00'] = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d.*))?$/i.exec(text) ?? [];
  const parsed = Date.parse(`${date}T${time.toUpperCase()}`);
  // `Date.parse` takes 30 February for a day in March.
  if (Number.isNaN(parsed) || !new Date(`${date}T00:00Z`).toISOString().startsWith(`${date}`)) {
    throw new InvalidArgumentError('It must be an ISO 8601 time, such as 2030-01-31T09:00:00Z.');
  }
  return parsed;
}
