import { SalError } from '../../base/errors.js';
import * as z from '../../base/zod.js';
import type { Core } from '../../core/core.js';
import { raiseAttention } from '../../core/inbox/items.js';
import { bindingShape, column } from '../../core/stored-json.js';
import { type Schedule, schedule } from '../../protocol/schedules.js';
import type { StoredDefinition, Template } from './definitions.js';

export type JsonField = 'template' | 'schedule' | 'backlog';

const hasItsPolicy = z.object({ missed: z.string(), max_catch_up: z.number() });

/** A timing is stored with its defaults filled in, so the schema of a request is not test enough. */
function isStoredSchedule(value: unknown): boolean {
  const parsed = schedule.safeParse(value).data;
  return value === null || (parsed !== undefined && (!('missed' in parsed) || hasItsPolicy.safeParse(value).success));
}

export const definitionColumns = {
  template: column<Template>(
    z.object({ binding: bindingShape, source: z.string(), on_failure: z.string(), choices: z.object({}) }),
  ),
  schedule: column<Schedule | null>(z.unknown().refine(isStoredSchedule)),
  backlog: column<number[]>(z.array(z.int())),
};

const fieldNames = { template: 'template', schedule: 'timing', backlog: 'list of slots to catch up on' };

/** Undefined for a definition that is whole. */
export function describeDamage({ damaged }: StoredDefinition): string | undefined {
  const fields = damaged.map((field) => fieldNames[field]).join(' and ');
  return damaged.length === 0 ? undefined : `The ledger's record of its ${fields} is damaged.`;
}

export function damageRefusal(definition: StoredDefinition): SalError {
  const message = `The schedule ${JSON.stringify(definition.name)} is set aside. ${describeDamage(definition)}`;
  return new SalError('damaged', message, `Mend it with \`${mendingCommand(definition)}\`, or cancel it.`);
}

export function raiseDamageItem(core: Core, definition: StoredDefinition): void {
  const { id, lineage_id, name, session_id, damaged } = definition;
  raiseAttention(core, {
    source_key: `damaged:${lineage_id}`,
    kind: 'damaged',
    needs_action: true,
    session_id,
    definition_id: id,
    title: `${name}: set aside, because its record is damaged`,
    detail: `${describeDamage(definition)} It is paused, and other schedules go on.`,
    commands: [mendingCommand(definition), `sal schedules cancel ${id}`],
    evidence: damaged,
  });
}

function mendingCommand({ id, revision, damaged }: StoredDefinition): string {
  const timing = damaged.includes('schedule') ? ' --schedule FILE' : '';
  if (damaged.includes('template')) {
    return `sal schedules replace ${id} PLAN${timing}`;
  }
  return timing
    ? `sal schedules update ${id} --revision ${revision} --status active${timing}`
    : `sal schedules resume ${id}`;
}
