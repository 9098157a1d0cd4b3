import { digestOf } from '../../base/digest.js';
import { notFound, SalError } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import { shellQuote } from '../../base/shell-words.js';
import type { Core } from '../../core/core.js';
import { recordEvent } from '../../core/events.js';
import type { BindingChoices } from '../../protocol/jobs.js';
import type { Binding } from '../../protocol/records.js';
import type { DefinitionStatus, OnFailure, Schedule } from '../../protocol/schedules.js';
import { slotsOf } from './slots.js';
import { stagingLeadMs } from './staging.js';

export interface Template {
  /** Its workspace has a capture only if the source is `frozen`. */
  binding: Binding;
  source: string;
  on_failure: OnFailure;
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
  template: Template;
  binding_digest: string;
  revision: number;
  status: DefinitionStatus;
  schedule: Schedule | null;
  cursor: number;
  backlog: number[];
  next_slot: number | null;
  /** When the inbox is next told that slots are being skipped. */
  remind_at: number | null;
  created_at: number;
  updated_at: number;
}

type JsonField = 'template' | 'schedule' | 'backlog';
export type DefinitionRow = Omit<StoredDefinition, JsonField> & Record<JsonField, string>;

type NewDefinition = Pick<StoredDefinition, 'name' | 'session_id' | 'template' | 'schedule'> &
  Partial<Pick<StoredDefinition, 'id' | 'lineage_id' | 'predecessor_id' | 'revision' | 'status' | 'cursor'>>;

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
  const definition = { ...getDefinition(core, id), schedule: fields.schedule };
  saveDefinition(core, definition);
  recordDefinitionEvent(core, 'definition.created', definition, { binding_digest: definition.binding_digest });
  return definition;
}

/** Writes all that may change, after working out the next slot from it. */
export function saveDefinition(core: Core, definition: StoredDefinition): void {
  const { status, schedule, cursor, backlog, template } = definition;
  const next = status === 'active' && schedule ? slotsOf(schedule).after(cursor) : undefined;
  const leadMs = stagingLeadMs(template.binding.workspace);
  definition.next_slot = next ?? null;
  core.ledger.run(
    `UPDATE definitions
     SET revision = :revision, status = :status, schedule = :schedule, cursor = :cursor, backlog = :backlog,
         next_slot = :next_slot, stage_at = :stage_at, remind_at = :remind_at, successor_id = :successor_id,
         updated_at = :updated_at
     WHERE id = :id`,
    {
      ...definition,
      schedule: schedule && JSON.stringify(schedule),
      backlog: JSON.stringify(backlog),
      stage_at: next === undefined || leadMs === undefined ? null : next - leadMs,
    },
  );
  core.signals.emit('definition');
}

export function recordDefinitionEvent(core: Core, type: string, definition: StoredDefinition, data: object = {}): void {
  const { id, revision, status } = definition;
  recordEvent(core, type, {}, { definition_id: id, revision, status, ...data });
}

/** By id, or else the newest of that name. */
export function getDefinition({ ledger }: Core, idOrName: string): StoredDefinition {
  const row =
    ledger.get<DefinitionRow>('SELECT * FROM definitions WHERE id = ?', idOrName) ??
    ledger.get<DefinitionRow>('SELECT * FROM definitions WHERE name = ? ORDER BY seq DESC LIMIT 1', idOrName);
  if (!row) {
    throw notFound('schedule', idOrName, 'See `sal schedules list`.');
  }
  return toDefinition(row);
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
  return toDefinition(row);
}

export function idsWithStatus({ ledger }: Core, status: DefinitionStatus): string[] {
  return ledger.all<{ id: string }>('SELECT id FROM definitions WHERE status = ?', status).map(({ id }) => id);
}

export function toDefinition(row: DefinitionRow): StoredDefinition {
  const { template, schedule, backlog } = row;
  return { ...row, template: JSON.parse(template), schedule: JSON.parse(schedule), backlog: JSON.parse(backlog) };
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
