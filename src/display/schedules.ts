import { printable } from '../base/printable.js';
import { exactDuration, formatDuration, parseDuration, unlimitedMs } from '../base/quantities.js';
import { shellQuote } from '../base/shell-words.js';
import type { Definition, DefinitionRecords, Outcome, Schedule } from '../protocol/schedules.js';
import { wakesItself } from '../runs/life/states.js';
import { type Cell, fields, formatTime, nextCommands, sections, stateCell } from './format.js';

const marks: Record<string, string> = {
  succeeded: '+',
  succeeded_with_exception: '~',
  skipped: '.',
  cancelled: '-',
  failed: 'x',
  blocked: '!',
  waiting: '?',
};

const sourceNotes: Record<string, string> = {
  frozen: 'each run gets a private copy of the directory as it was captured',
  live: 'each run gets a private copy of the directory as it is then',
  git: 'each run gets a clean checkout of that ref',
  'in-place': 'runs work in the directory itself, with no capture or diff',
};

const failureNotes = {
  hold: 'after a failed run, slots are skipped until you settle it (`--on-failure close` goes on instead)',
  close: 'a definite failure is resolved, and the next slot runs',
};

const interruptionNotes = {
  hold: 'a reboot during a run skips slots until you settle that run (`--on-interrupt close` goes on instead)',
  close: 'a run that a reboot cuts short is saved and resolved as failed, and the next slot runs',
};

export const definitionHeadings = ['NAME', 'STATUS', 'WHEN', 'NEXT', 'LAST', 'RECENT', 'HELD BY', 'SCHEDULE'];

export function definitionRow(definition: Definition & { plan_edited?: boolean }): Cell[] {
  const { id, name, schedule, next_slot, recent, held_by, damage } = definition;
  const last = recent.find(({ state }) => !['reserved', 'queued', 'running'].includes(state));
  return [
    name,
    statusCell(definition),
    damage ? 'damaged' : describeTiming(schedule),
    formatTime(next_slot),
    last && stateCell(last),
    outcomeStrip(recent) || null,
    held_by && holderCell(held_by),
    id,
  ];
}

function statusCell({ status, scope_changed, plan_edited }: Definition & { plan_edited?: boolean }): Cell {
  return stateCell({ state: status, reason: scope_changed ? 'scope_changed' : plan_edited ? 'plan edited' : null });
}

/** One mark for each run, oldest first. */
function outcomeStrip(recent: Outcome[]): string {
  const markOf = ({ state, reason, failure }: Outcome) =>
    wakesItself({ reason }) ? undefined : marks[failure ? 'failed' : state];
  return recent.reduce((later, outcome) => (markOf(outcome) ?? '>') + later, '');
}

function holderCell(holder: Outcome): Cell {
  const { text, colour } = stateCell(holder);
  return { text: `${holder.id} ${text}`, colour };
}

export function describeTiming(schedule: Schedule | null): string {
  switch (schedule?.kind) {
    case 'interval':
      return describeInterval(schedule.every_ms);
    case 'daily':
      return `daily at ${schedule.time} (${schedule.timezone})`;
    case 'cron':
      return `${schedule.expression} (${schedule.timezone})`;
    case 'once':
      return `once, at ${formatTime(Number(schedule.at))}`;
    case 'after':
      return `after ${schedule.name}`;
    case 'boot':
      return 'at each boot';
    case 'watch':
      return `on changes to ${schedule.globs.join(', ')}`;
    default:
      return 'on request';
  }
}

/** Never rounded: `1d 1h` would be another schedule than one of 25 hours and a half. */
export function describeInterval(everyMs: number): string {
  const short = formatDuration(everyMs);
  return `every ${parseDuration(short) === everyMs ? short : exactDuration(everyMs)}`;
}

export function describeDefinition(records: DefinitionRecords): string {
  return fields(definitionFields(records));
}

export function definitionFields({ definition, next_slots }: DefinitionRecords): Record<string, Cell> {
  const { schedule, source, on_failure, on_interrupt, runtime_ms, held_by } = definition;
  const timed = schedule && 'missed' in schedule ? schedule : null;
  return {
    Schedule: definition.id,
    Name: definition.name,
    Revision: definition.revision,
    Status: statusCell(definition),
    Damage: definition.damage,
    When: describeTiming(schedule),
    'Clock changes': schedule && 'gap' in schedule ? `gap ${schedule.gap}, fold ${schedule.fold}` : null,
    'Missed slots': timed?.missed === 'catch_up' ? `catch up on ${timed.max_catch_up}` : timed?.missed,
    Jitter: timed?.jitter_ms ? `each run is put off by up to ${formatDuration(timed.jitter_ms)}` : null,
    'Quiet for': schedule?.kind === 'watch' ? formatDuration(schedule.quiet_ms) : null,
    'Next slots': next_slots.map(formatTime).join(', '),
    'Catching up on': definition.backlog.map(formatTime).join(', '),
    Directory: definition.cwd,
    Source: `${source}: ${sourceNotes[source.replace(/:.*/, '')]}`,
    'On failure': `${on_failure}: ${failureNotes[on_failure]}`,
    'On interrupt': on_interrupt && `${on_interrupt}: ${interruptionNotes[on_interrupt]}`,
    'Time limit':
      runtime_ms &&
      (runtime_ms === unlimitedMs
        ? 'none'
        : `${formatDuration(runtime_ms)} for each run (\`--timeout none\` lifts it)`),
    Expected: definition.expect_ms && `a success every ${formatDuration(definition.expect_ms)}`,
    History: definition.keep && `its last ${definition.keep} runs`,
    'Plan file': definition.plan_file?.path,
    'Declared in': definition.declared_in,
    'Held by': held_by && holderCell(held_by),
    Recent: outcomeStrip(definition.recent),
    Replaces: definition.predecessor_id,
    'Replaced by': definition.successor_id,
    Session: definition.session_id,
    Binding: definition.binding_digest,
  };
}

export function commandsForDefinition({
  id,
  name,
  status,
  held_by,
  recent,
  damage,
  scope_changed,
}: Definition): string[] {
  const handle = name.startsWith('-') || status === 'cancelled' ? id : shellQuote(name);
  if (scope_changed) {
    return [`sal schedules replace ${handle}`, ...(held_by ? [`sal status ${held_by.id}`] : [])];
  }
  if (held_by) {
    return [`sal status ${held_by.id}`];
  }
  if (status === 'paused') {
    return [damage ? 'sal inbox list' : `sal schedules resume ${handle}`];
  }
  return [`sal schedules ${recent.length === 0 && status === 'active' ? 'test' : 'occurrences'} ${handle}`];
}

export function describeWithCommands(records: DefinitionRecords): string {
  return sections(describeDefinition(records), nextCommands(commandsForDefinition(records.definition)));
}

export function describeChanges(changes: string[]): string {
  const lines = changes.map((change) => `  ${printable(change)}`);
  return changes.length === 0 ? 'Nothing in the binding differs.' : ['Changes:', ...lines].join('\n');
}
