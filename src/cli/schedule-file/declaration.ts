import { dirname } from 'node:path';
import { digestOf } from '../../base/digest.js';
import { planFileOf } from '../../base/plan-file.js';
import { parseLimit } from '../../base/quantities.js';
import { typedPath } from '../../base/state-paths.js';
import { validate } from '../../base/validation.js';
import { readPlan } from '../../client/read-plan.js';
import type { Params } from '../../protocol/methods.js';
import { type PlanInput, plan as planSchema } from '../../protocol/plan.js';
import { type ScheduleEntry, scheduleEntry, timingEntry } from '../../protocol/schedule-file.js';
import {
  declarationMethods,
  type Follower,
  type ScheduleInput,
  schedule as scheduleSchema,
} from '../../protocol/schedules.js';
import { settleSchedule } from '../../triggers/schedules/slots.js';
import { promptPlan } from '../agent-input.js';
import { usageError } from '../options.js';
import { withOptions } from '../plan-input.js';
import { requireSource, type TemplateOptions, templateFrom } from '../template-input.js';
import { scheduleFrom } from '../timing-input.js';
import { inEntry, type ScheduleFile, type WrittenEntry } from './read.js';

export type Declaration = Params<'schedules.declare'>;

/** Checks some entries of a file as far as that needs no daemon. A schedule comes after the one that it follows. */
export async function declarationsOf(
  file: ScheduleFile,
  entries: WrittenEntry[],
  followers: Follower[] = [],
): Promise<Declaration[]> {
  const declarations: Declaration[] = [];
  for (const entry of entries) {
    const declaration = await declarationOf(file, entry).catch((error) => {
      throw inEntry(file, entry.name, error);
    });
    declarations.push(declaration);
  }
  const leaders = new Map(file.entries.map(({ name, written }) => [name, (written as { after?: string }).after]));
  for (const { name, schedule } of declarations) {
    leaders.set(name, schedule?.kind === 'after' ? schedule.name : undefined);
  }
  const depthOf = (name: string, chain = [name]): number => {
    const leader = leaders.has(name) ? leaders.get(name) : followers.find((other) => other.name === name)?.follows;
    if (leader !== undefined && chain.includes(leader)) {
      throw inEntry(
        file,
        name,
        usageError(`These would start one another for ever: ${[...chain, leader].join(' after ')}.`),
      );
    }
    return leader === undefined ? chain.length : depthOf(leader, [...chain, leader]);
  };
  return declarations
    .map((declaration) => ({ declaration, depth: depthOf(declaration.name) }))
    .sort((left, right) => left.depth - right.depth)
    .map(({ declaration }) => ({
      ...declaration,
      leader_is_declared: leaders.has(leaders.get(declaration.name) ?? ''),
    }));
}

async function declarationOf(file: ScheduleFile, { name, written, digest }: WrittenEntry): Promise<Declaration> {
  const where =
    (...under: string[]) =>
    (path: PropertyKey[]) =>
      ` at line ${file.lineOf(['schedules', name, ...under, ...path])}`;
  const entry = validate(scheduleEntry, written, 'entry', where());
  const beside = (path: string) => typedPath(path, dirname(file.path));
  const planPath = typeof entry.plan === 'string' ? beside(entry.plan) : undefined;
  const options = optionsOf(entry, beside);
  if (entry.command !== undefined) {
    requireSource(options);
  }
  const own = await planOf(entry, options, planPath);
  validate(
    planSchema,
    own,
    planPath ? `plan in ${planPath}` : 'plan',
    entry.plan && !planPath ? where('plan') : undefined,
  );
  const schedule = await timingOf(entry, options, where('schedule'));
  const { expect_ms = null, keep = null, ...template } = templateFrom(options);
  const timing = Object.keys(timingEntry.shape).map((key) => entry[key as keyof ScheduleEntry]);
  const declaration = {
    file: file.path,
    name,
    entry_digest: digest,
    timing_digest: digestOf([timing, options.schedule && schedule]),
    plan_file: planPath === undefined ? null : (planFileOf(planPath) ?? null),
    cwd: beside(entry.cwd ?? '.'),
    plan: withOptions(own, options),
    schedule,
    expect_ms,
    keep,
    ...template,
  };
  const checked = validate(declarationMethods['schedules.declare'].params, declaration, 'entry');
  // A time that has passed is no fault in a file.
  if (checked.schedule && checked.schedule.kind !== 'once') {
    settleSchedule(checked.schedule, Date.now());
  }
  return declaration;
}

/** An entry as the options of `schedules add`. */
function optionsOf(entry: ScheduleEntry, beside: (path: string) => string): TemplateOptions {
  const camelCase = (key: string) => key.replace(/_(\w)/g, (_match, letter: string) => letter.toUpperCase());
  const limitsOf = (pairs?: string[]) => pairs && Object.assign({}, ...pairs.map(parseLimit));
  return {
    ...Object.fromEntries(Object.entries(entry).map(([key, value]) => [camelCase(key), value])),
    schedule: typeof entry.schedule === 'string' ? beside(entry.schedule) : undefined,
    manual: entry.manual || undefined,
    limit: limitsOf(entry.limit),
    dailyCap: limitsOf(entry.daily_cap),
  };
}

async function planOf(entry: ScheduleEntry, options: TemplateOptions, path?: string): Promise<PlanInput> {
  if ([entry.plan, entry.command, entry.prompt].filter((form) => form !== undefined).length !== 1) {
    throw usageError('Give one of `plan`, `command`, or `agent` with `prompt`.');
  }
  if (entry.command !== undefined && entry.agent !== undefined) {
    throw usageError('A `command` would never reach the agent.', 'Use `prompt`.');
  }
  if (entry.command !== undefined) {
    return { steps: [{ key: 'run', command: entry.command }] };
  }
  return path ? readPlan(path) : entry.prompt === undefined ? (entry.plan as PlanInput) : promptPlan(options);
}

async function timingOf(entry: ScheduleEntry, options: TemplateOptions, where: (path: PropertyKey[]) => string) {
  const inline = entry.schedule !== undefined && typeof entry.schedule !== 'string';
  const fromKeys = await scheduleFrom(options);
  if (inline === (fromKeys !== undefined)) {
    throw usageError(
      'Say when it runs, with one of `every`, `daily`, `cron`, `at`, `after`, `watch`, `manual` or `schedule`.',
    );
  }
  return inline ? validate(scheduleSchema, entry.schedule, 'timing', where) : (fromKeys as ScheduleInput | null);
}
