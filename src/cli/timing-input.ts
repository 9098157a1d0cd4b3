import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../base/quantities.js';
import type { Schedule, ScheduleInput } from '../protocol/schedules.js';
import type { Context } from './context.js';
import { repeated, usageError, wholeNumber } from './options.js';

export interface TimingOptions {
  /** False after `--no-schedule`. */
  schedule?: string | false;
  every?: number;
  daily?: string;
  cron?: string;
  at?: string;
  after?: string;
  watch?: string[];
  quiet?: number;
  manual?: boolean;
  jitter?: number;
  tz?: string;
  gap?: string;
  fold?: string;
  missed?: string;
  maxCatchUp?: number;
}

export const timingChoices = '--every, --daily, --cron, --at, --after, --watch, --manual or --schedule';

export function withTimingOptions(command: Command): Command {
  const choice = (flags: string, help: string, choices: string[]) => new Option(flags, help).choices(choices);
  return command
    .optionsGroup('Timing:')
    .option('--schedule <file>', 'read the timing from a JSON or YAML file')
    .option('--every <duration>', 'run at an interval from now, such as 15m', parseDuration)
    .option('--daily <time>', 'run each day at a time, such as 09:00')
    .option('--cron <expression>', 'run by five cron fields, or an alias such as @hourly or @reboot')
    .option('--at <time>', 'run once: 02:00, a date and time, or +2h')
    .option('--after <name>', 'run after each success of that schedule')
    .option('--watch <glob>', 'run when matching files have changed (repeatable)', repeated)
    .option('--quiet <duration>', 'how long watched files must have been still (default: 2s)', parseDuration)
    .option('--manual', 'run only when asked')
    .option('--jitter <duration>', "put each slot's run off by up to this long", parseDuration)
    .option('--tz <zone>', "the zone of --daily, --cron or --at (default: this host's)")
    .addOption(choice('--gap <policy>', 'for a time that the clocks jump over (default: skip)', ['skip', 'next']))
    .addOption(choice('--fold <pass>', 'for a time that comes twice (default: first)', ['first', 'second']))
    .addOption(choice('--missed <policy>', 'for slots during downtime (default: catch_up)', ['skip', 'catch_up']))
    .option('--max-catch-up <n>', 'catch up on at most this many slots, 1 to 8 (default: 1)', wholeNumber)
    .optionsGroup('Options:');
}

/** The timing that the options give, if they give one. Null means only when asked. The daemon checks it. */
export async function scheduleFrom(options: TimingOptions): Promise<ScheduleInput | null | undefined> {
  const { schedule: file, every, daily, cron, at, after, watch, quiet, manual, tz, gap, fold } = options;
  requireCompatible(options);
  if (typeof file === 'string') {
    return readSchedule(file);
  }
  const policy = { missed: options.missed, max_catch_up: options.maxCatchUp, jitter_ms: options.jitter || undefined };
  const zoned = () => ({ timezone: tz ?? hostZone(), gap, fold, ...policy });
  const timings = [
    every !== undefined && { kind: 'interval', every_ms: every, ...policy },
    daily !== undefined && { kind: 'daily', time: daily, ...zoned() },
    cron !== undefined && { kind: 'cron', expression: cron, ...zoned() },
    at !== undefined && { kind: 'once', ...momentFrom(at, tz), ...policy },
    after !== undefined && { kind: 'after', name: after },
    watch !== undefined && { kind: 'watch', globs: watch, quiet_ms: quiet },
  ];
  return manual || file === false ? null : (timings.find(Boolean) as ScheduleInput | undefined);
}

/** A time of day is the caller's, whose zone may not be the daemon's. */
export function momentFrom(at: string, zone?: string) {
  return { at, timezone: zone ?? (at.startsWith('+') ? undefined : hostZone()) };
}

function requireCompatible(options: TimingOptions): void {
  const given = (...names: (keyof TimingOptions)[]) => names.filter((name) => options[name] !== undefined).length;
  const rules: [isBroken: boolean, message: string][] = [
    [
      given('schedule', 'every', 'daily', 'cron', 'at', 'after', 'watch', 'manual') > 1,
      `Give only one of ${timingChoices}.`,
    ],
    [
      given('gap', 'fold') + (given('at') ? 0 : given('tz')) > 0 && !given('daily', 'cron'),
      '--tz, --gap and --fold go with --daily or --cron.',
    ],
    [
      given('missed', 'maxCatchUp', 'jitter') > 0 && !given('every', 'daily', 'cron', 'at'),
      '--missed, --max-catch-up and --jitter go with --every, --daily, --cron or --at.',
    ],
    [given('quiet') > given('watch'), '--quiet goes with --watch.'],
  ];
  const [, message] = rules.find(([isBroken]) => isBroken) ?? [];
  if (message) {
    throw usageError(message);
  }
}

/** The same for a schedule that exists: a new time on the command line keeps its zone and its policies. */
export async function changedSchedule(cli: Context, definition_id: string, options: TimingOptions) {
  if (!(options.every || options.daily || options.cron || options.watch)) {
    return scheduleFrom(options);
  }
  const { definition } = await cli.query('schedules.inspect', { definition_id });
  return scheduleFrom({ ...keptFrom(definition.schedule, options), ...options });
}

/** The defaults are spelt out, so that a command which is repeated after its change makes the same request. */
function keptFrom(earlier: Schedule | null, { every, cron, watch }: TimingOptions): TimingOptions {
  if (watch || cron?.trim().toLowerCase() === '@reboot') {
    return watch ? { quiet: earlier?.kind === 'watch' ? earlier.quiet_ms : 2000 } : {};
  }
  const timed = earlier && 'missed' in earlier ? earlier : null;
  const zoned = earlier && 'gap' in earlier ? earlier : null;
  return {
    missed: timed?.missed ?? 'catch_up',
    maxCatchUp: timed?.max_catch_up ?? 1,
    jitter: timed?.jitter_ms,
    ...(every === undefined && { tz: zoned?.timezone, gap: zoned?.gap ?? 'skip', fold: zoned?.fold ?? 'first' }),
  };
}

async function readSchedule(file: string): Promise<ScheduleInput> {
  const { isMapping, readDocument } = await import('../base/documents.js');
  const schedule = await readDocument(file, {
    numbers: ['anchor', 'every_ms', 'max_catch_up', 'jitter_ms', 'quiet_ms'],
  });
  if (!isMapping(schedule)) {
    throw usageError(`${file} is not a schedule: it must be a mapping with \`kind\`.`);
  }
  return schedule as ScheduleInput;
}

export function hostZone(): string {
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
