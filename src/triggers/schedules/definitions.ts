import { digestOf } from '../../base/digest.js';
import { notFound, SalError } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import { shellQuote } from '../../base/shell-words.js';
import type { Core } from '../../core/core.js';
import { recordEvent } from '../../core/events.js';
import { settleAttention } from '../../core/inbox/items.js';
import { reportFailure } from '../../core/report.js';
import { signalAfterCommit } from '../../core/signals.js';
import type { BindingChoices } from '../../protocol/jobs.js';
import type { Binding } from '../../protocol/records.js';
import type { DefinitionStatus, OnFailure, Schedule } from '../../protocol/schedules.js';
import { unknownSchedule } from '../../runs/meant-name.js';
import { damageRefusal, definitionColumns, type JsonField, raiseDamageItem } from './damage.js';
import { followStatus, forgetDeclaration } from './lineages.js';
import { slotsOf } from './slots.js';
import { stagingLeadMs } from './staging.js';

export interface Template {
  /** Its workspace has a capture only if the source is `frozen`. */
  binding: Binding;
  source: string;
  on_failure: OnFailure;
  /** Left out, it is `hold`. */
  on_interrupt?: OnFailure;
  /** As they were given, for a successor to inherit. */
  choices: BindingChoices;
}

export interface StoredDefinition {
  id: string;
  lineage_id: string;
  predecessor_id: string | null;
  successor_id: string | null;
  name: string;
  session_id: string;
  /** Null if it is damaged. */
  template: Template | null;
  /** The columns that can't be read. With any, the definition is set aside: paused, with an inbox item. */
  damaged: JsonField[];
  binding_digest: string;
  revision: number;
  status: DefinitionStatus;
  schedule: Schedule | null;
  cursor: number;
  backlog: number[];
  next_slot: number | null;
  /** How far one that events start has got. What it holds depends on the kind of timing. */
  seen: string | null;
  /** When the inbox is next told that slots are being skipped. */
  remind_at: number | null;
  created_at: number;
  updated_at: number;
}

export type DefinitionRow = Omit<StoredDefinition, JsonField | 'damaged'> & Record<JsonField, string>;

type NewDefinition = Pick<StoredDefinition, 'name' | 'session_id' | 'schedule'> & { template: Template } & Partial<
    Pick<StoredDefinition, 'id' | 'lineage_id' | 'predecessor_id' | 'revision' | 'status' | 'cursor' | 'seen'>
  >;

export function createDefinition(core: Core, fields: NewDefinition): StoredDefinition {
  requireFreeName(core, fields.name);
  const { id = newId('def'), template } = fields;
  const now = core.clock.now();
  core.ledger.run(
    `INSERT INTO definitions (id, lineage_id, predecessor_id, name, session_id, template, binding_digest, artifact,
                              revision, status, cursor, created_at, updated_at)
     VALUES (:id, :lineage_id, :predecessor_id, :name, :session_id, :template, :binding_digest, :artifact,
             :revision, :status, :cursor, :now, :now)`,
    {
      lineage_id: id,
      predecessor_id: null,
      revision: 1,
      status: 'active',
      cursor: now,
      ...fields,
      id,
      template: JSON.stringify(template),
      binding_digest: digestOf(template.binding),
      artifact: template.binding.workspace.tree_digest,
      now,
    },
  );
  core.ledger.afterCommit(() => core.holds.recorded(template.binding.workspace));
  const definition = { ...getDefinition(core, id), schedule: fields.schedule, seen: fields.seen ?? null };
  saveDefinition(core, definition);
  followStatus(core, definition.lineage_id, definition.status);
  for (const { lineage_id } of followersOf(core, fields.name)) {
    settleAttention(core, `timing:${lineage_id}`);
  }
  recordDefinitionEvent(core, 'definition.created', definition, { binding_digest: definition.binding_digest });
  return definition;
}

/** Writes all that may change, after working out the next slot from it. A damaged definition is set aside. */
export function saveDefinition(core: Core, definition: StoredDefinition): void {
  if (definition.damaged.length > 0 && definition.status !== 'cancelled') {
    Object.assign(definition, { status: 'paused', remind_at: null });
    raiseDamageItem(core, definition);
    forgetDeclaration(core, definition.lineage_id);
  }
  const { status, schedule, cursor, backlog, template } = definition;
  const next = status === 'active' && schedule ? slotsOf(schedule).after(cursor) : undefined;
  const leadMs = template ? stagingLeadMs(template.binding) : undefined;
  definition.next_slot = next ?? null;
  core.ledger.run(
    `UPDATE definitions
     SET revision = :revision, status = :status, schedule = iif(:keepsTiming, schedule, :schedule),
         cursor = :cursor, backlog = :backlog, seen = :seen,
         next_slot = :next_slot, stage_at = :stage_at, remind_at = :remind_at, successor_id = :successor_id,
         updated_at = :updated_at
     WHERE id = :id`,
    {
      ...definition,
      schedule: schedule && JSON.stringify(schedule),
      // A damaged timing stays until a new one is given, or the schedule could be resumed and never fire.
      keepsTiming: Number(definition.damaged.includes('schedule')),
      backlog: JSON.stringify(backlog),
      stage_at: next === undefined || leadMs === undefined ? null : next - leadMs,
    },
  );
  signalAfterCommit(core, 'definition');
}

export function recordDefinitionEvent(core: Core, type: string, definition: StoredDefinition, data: object = {}): void {
  const { id, revision, status } = definition;
  recordEvent(core, type, {}, { definition_id: id, revision, status, ...data });
}

/** By id, or else the newest of that name. */
export function getDefinition(core: Core, idOrName: string): StoredDefinition {
  const { ledger } = core;
  const row =
    ledger.get<DefinitionRow>('SELECT * FROM definitions WHERE id = ?', idOrName) ??
    ledger.get<DefinitionRow>('SELECT * FROM definitions WHERE name = ? ORDER BY seq DESC LIMIT 1', idOrName);
  if (!row) {
    throw unknownSchedule(core, idOrName);
  }
  return withTimingProved(toDefinition(row));
}

/** The definition that stands in this one's place now. */
export function getCurrent({ ledger }: Core, id: string): StoredDefinition {
  const sql = `SELECT * FROM definitions
               WHERE lineage_id = (SELECT lineage_id FROM definitions WHERE id = ?)
               ORDER BY seq DESC LIMIT 1`;
  const row = ledger.get<DefinitionRow>(sql, id);
  if (!row) {
    throw notFound('schedule', id, 'See `sal schedules list`.');
  }
  return withTimingProved(toDefinition(row));
}

/** The schedules that run after the one of this name. */
export function followersOf(core: Core, name: string): StoredDefinition[] {
  return core.ledger
    .all<{ id: string }>('SELECT id FROM definitions WHERE follows = ?', name)
    .map(({ id }) => getDefinition(core, id));
}

export function idsWithStatus({ ledger }: Core, status: DefinitionStatus): string[] {
  return ledger.all<{ id: string }>('SELECT id FROM definitions WHERE status = ?', status).map(({ id }) => id);
}

export function toDefinition(row: DefinitionRow): StoredDefinition {
  const read = {
    template: definitionColumns.template(row.template),
    schedule: definitionColumns.schedule(row.schedule),
    backlog: definitionColumns.backlog(row.backlog),
  };
  const damaged = (Object.keys(read) as JsonField[]).filter((field) => read[field] === undefined);
  const { template = null, schedule = null, backlog = [] } = read;
  return { ...row, template, schedule, backlog, damaged, next_slot: damaged.length > 0 ? null : row.next_slot };
}

/** A timing of the right shape may still name no zone or no times. Lists don't ask, because that loads the zones. */
function withTimingProved(definition: StoredDefinition): StoredDefinition {
  try {
    if (definition.schedule) {
      slotsOf(definition.schedule);
    }
    return definition;
  } catch {
    return { ...definition, schedule: null, next_slot: null, damaged: [...definition.damaged, 'schedule'] };
  }
}

export function templateOf(definition: StoredDefinition): Template {
  if (!definition.template) {
    throw damageRefusal(definition);
  }
  return definition.template;
}

/** For a damaged definition that a read has come upon. */
export function setAside(core: Core, id: string): Promise<void> {
  return core.ledger
    .write(() => saveDefinition(core, getDefinition(core, id)))
    .catch((error) => reportFailure(`Setting ${id} aside`, error));
}

export function requireFreeName({ ledger }: Core, name: string): void {
  if (ledger.get(`SELECT 1 FROM definitions WHERE name = ? AND status <> 'cancelled'`, name)) {
    const hint = `Choose another name, or change that one with \`sal schedules replace ${shellQuote(name)}\`.`;
    throw new SalError('conflict', `There is a schedule named ${JSON.stringify(name)} already.`, hint);
  }
}

export function requireNotCancelled({ id, status, successor_id }: StoredDefinition): void {
  if (successor_id) {
    throw new SalError('conflict', `The schedule ${id} was replaced by ${successor_id}.`, 'Use its name instead.');
  }
  if (status === 'cancelled') {
    throw new SalError('conflict', `The schedule ${id} is cancelled.`, 'Make another with `sal schedules add`.');
  }
}
