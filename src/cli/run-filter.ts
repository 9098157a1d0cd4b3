import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { occurrenceStates } from '../base/occurrence-states.js';
import { parseDuration } from '../base/quantities.js';
import type { OccurrenceState } from '../protocol/records.js';
import type { RunFilter } from '../protocol/run-listing.js';
import { usageError } from './options.js';
import { instant } from './timing-input.js';

export interface FilterOptions {
  status?: OccurrenceState[];
  schedule?: string;
  cwd?: string;
  since?: number;
  until?: number;
  search?: string;
}

/** The state of a run is `--status`, because every command has `--state` for the state directory. */
export function withFilterOptions(command: Command): Command {
  const status = new Option('--status <state>', 'only runs in this state (repeatable, or with commas)');
  return command
    .optionsGroup('Filters:')
    .addOption(status.choices(occurrenceStates).argParser(addStates))
    .option('--schedule <name>', 'only runs of this schedule')
    .option('--cwd <dir>', 'only runs of this directory, or of one below it')
    .option('--since <time>', 'only runs that started since: 12h, 18:00, yesterday, or a date and time', pastMoment)
    .option('--until <time>', 'only runs that started before then', pastMoment)
    .option('--search <text>', 'only runs with this in their name, message, reason, key, id or directory')
    .optionsGroup('Options:')
    .hook('preAction', () => requireNoStateOfRun(command.optsWithGlobals().state));
}

function requireNoStateOfRun(directory = ''): void {
  if (occurrenceStates.some((state) => directory.split(',').includes(state)) && !existsSync(directory)) {
    throw usageError('--state names the state directory.', `For the state of a run, use --status ${directory}.`);
  }
}

export function filterFrom({ status, schedule, cwd, since, until, search }: FilterOptions): RunFilter {
  if (since !== undefined && until !== undefined && since >= until) {
    throw usageError(
      '--since must be earlier than --until.',
      'A duration counts back from now: --since 2d --until 1d.',
    );
  }
  return { states: status, schedule, cwd: cwd && resolve(cwd), since, until, search };
}

export function isFiltered(filter: RunFilter): boolean {
  return Object.values(filter).some((value) => value !== undefined);
}

function addStates(text: string, earlier: OccurrenceState[] = []): OccurrenceState[] {
  const states = text.split(',').map((word) => occurrenceStates.find((state) => state === word.trim().toLowerCase()));
  if (!states.every((state) => state !== undefined)) {
    throw new InvalidArgumentError(`The states are ${occurrenceStates.join(', ')}.`);
  }
  return [...earlier, ...states];
}

function pastMoment(text: string): number {
  return readPastMoment(text, Date.now());
}

/** A duration counts back from now, and a time of day is the last that has passed. All are local. */
export function readPastMoment(typed: string, now: number): number {
  const text = typed.trim().toLowerCase();
  const onDay = (daysAgo: number, hours = 0, minutes = 0) => {
    const today = new Date(now);
    return new Date(today.getFullYear(), today.getMonth(), today.getDate() - daysAgo, hours, minutes).getTime();
  };
  const [, hours, minutes] = /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(text)?.map(Number) ?? [];
  if (hours !== undefined) {
    return onDay(onDay(0, hours, minutes) > now ? 1 : 0, hours, minutes);
  }
  if (text === 'today' || text === 'yesterday') {
    return onDay(text === 'today' ? 0 : 1);
  }
  if (/^[\d.]+\s*[a-z]/.test(text)) {
    return Math.max(0, now - parseDuration(typed.replace(/\s+ago\s*$/i, '')));
  }
  if (!/^\d{4}-/.test(text)) {
    throw new InvalidArgumentError('It must be such as 12h, 18:00, today, yesterday or 2030-01-31T09:00.');
  }
  return Math.max(0, instant(text));
}
