import { isDeepStrictEqual } from 'node:util';
import { exactDuration } from '../../base/quantities.js';
import { stringify } from '../../base/yaml.js';
import { type Plan, plan as planSchema } from '../../protocol/plan.js';
import type { Binding } from '../../protocol/records.js';
import type { Definition } from '../../protocol/schedules.js';
import type { Context } from '../context.js';
import { everyPage } from '../every-page.js';

/** Every text is in quotes, so that none can be read back as anything else. */
export const yamlStyle = { defaultStringType: 'QUOTE_SINGLE', defaultKeyType: 'PLAIN', lineWidth: 0 } as const;

export async function exportSchedules(cli: Context): Promise<void> {
  const all = await everyPage((offset) => cli.query('schedules.list', { offset }));
  const definitions = all.filter(({ status }) => status !== 'cancelled');
  const entries: [string, object][] = [];
  for (const definition of definitions
    .filter(({ damage }) => !damage)
    .sort((left, right) => (left.name < right.name ? -1 : 1))) {
    const { binding } = await cli.query('schedules.inspect', { definition_id: definition.id });
    entries.push([definition.name, entryOf(definition, binding)]);
  }
  cli.warn(
    definitions
      .filter(({ status }) => status === 'paused')
      .map(({ name, damage }) =>
        damage ? `${name} is left out. ${damage}` : `${name} is paused, which a file can't say.`,
      ),
  );
  const document = JSON.parse(JSON.stringify({ schedules: Object.fromEntries(entries) }));
  cli.print(document, () => stringify(document, yamlStyle).trimEnd());
}

function entryOf(definition: Definition, { plan, max_steps, compact, allow, daily_cap }: Binding): object {
  const { cwd, source, on_failure, on_interrupt, expect_ms, keep } = definition;
  return {
    ...timingOf(definition),
    cwd,
    source,
    on_failure: unless('hold', on_failure),
    on_interrupt: unless('hold', on_interrupt),
    expect: durationOf(expect_ms),
    keep: keep ?? undefined,
    max_steps: unless(plan.steps.length, max_steps),
    compact: unless(false, compact),
    allow,
    daily_cap,
    ...workOf(plan),
  };
}

function timingOf({ schedule, created_at, updated_at }: Definition): object {
  if (!schedule || !('missed' in schedule)) {
    const watch = schedule?.kind === 'watch' && {
      watch: schedule.globs,
      quiet: durationOf(unless(2000, schedule.quiet_ms)),
    };
    return !schedule
      ? { manual: true }
      : watch || (schedule.kind === 'after' ? { after: schedule.name } : { cron: '@reboot' });
  }
  const policy = {
    missed: unless('catch_up', schedule.missed),
    max_catch_up: unless(1, schedule.max_catch_up),
    jitter: durationOf(schedule.jitter_ms),
  };
  if (schedule.kind === 'interval') {
    const beganWhenSet = [created_at, updated_at].some((time) => Math.abs(time - (schedule.anchor ?? time)) < 100);
    return beganWhenSet ? { every: exactDuration(schedule.every_ms), ...policy } : { schedule };
  }
  if (schedule.kind === 'once') {
    return { at: new Date(schedule.at).toISOString(), tz: schedule.timezone, ...policy };
  }
  const when = schedule.kind === 'daily' ? { daily: schedule.time } : { cron: schedule.expression };
  return {
    ...when,
    tz: schedule.timezone,
    gap: unless('skip', schedule.gap),
    fold: unless('first', schedule.fold),
    ...policy,
  };
}

/** A plan without its defaults, or only its command if it has nothing else. */
function workOf(plan: Plan): object {
  const usual = planSchema.parse({ steps: [{ command: 'true' }] });
  const changed = (own: object, defaults: object) =>
    Object.fromEntries(
      Object.entries(own).filter(([key, value]) => !isDeepStrictEqual(value, defaults[key as keyof object])),
    );
  const steps = plan.steps.map((step) => changed(step, { checks: [] }));
  const limits = changed(plan.limits, usual.limits);
  const written = { ...changed(plan, usual), steps, limits: Object.keys(limits).length > 0 ? limits : undefined };
  const command = plan.steps[0]?.command;
  const isBare = isDeepStrictEqual(written, { steps: [{ key: 'run', command }], limits: undefined });
  return isBare ? { command } : { plan: written };
}

function unless<Value>(usual: Value, value: Value): Value | undefined {
  return value === usual ? undefined : value;
}

function durationOf(milliseconds?: number | null): string | undefined {
  return milliseconds ? exactDuration(milliseconds) : undefined;
}
