import type { Core } from '../../core/core.js';
import { stored as columns } from '../../core/stored-json.js';
import { settingChanges } from '../../drafts/scope.js';
import { getSession } from '../../drafts/sessions.js';
import type { Occurrence } from '../../protocol/records.js';
import type { Definition, DefinitionRecords, Outcome } from '../../protocol/schedules.js';
import { ofLineage } from '../../runs/store.js';
import { describeDamage } from './damage.js';
import { type DefinitionRow, getDefinition, type StoredDefinition, setAside, toDefinition } from './definitions.js';
import { lineageOf } from './lineages.js';
import { holderOf } from './reservations.js';
import { slotsAfter } from './slots.js';

const recentShown = 10;
const slotsShown = 3;
const upcomingShown = 5;

export function definitionView(core: Core, stored: StoredDefinition): Definition {
  const { id, name, revision, status, session_id, template, binding_digest, schedule, cursor, next_slot } = stored;
  const damage = describeDamage(stored);
  const isNewlyDamaged = damage !== undefined && status === 'active';
  if (isNewlyDamaged) {
    void setAside(core, id);
  }
  const holder = holderOf(core, stored);
  const { expect_ms, keep, plan_file, plan_file_hash, declared_in } = lineageOf(core, stored.lineage_id);
  const recent = core.ledger.all<Omit<Outcome, 'failure'> & { failure: string | null }>(
    `SELECT id, key, state, reason, failure, created_at, resolved_at FROM occurrences
     WHERE ${ofLineage} ORDER BY seq DESC LIMIT ${recentShown}`,
    stored.lineage_id,
  );
  return {
    id,
    name,
    revision,
    status: isNewlyDamaged ? 'paused' : status,
    damage,
    scope_changed: isOutdated(core, stored) || undefined,
    session_id,
    cwd: template?.binding.workspace.source ?? getSession(core, session_id).cwd,
    source: template?.source ?? 'frozen',
    on_failure: template?.on_failure ?? 'hold',
    on_interrupt: template?.on_interrupt ?? 'hold',
    runtime_ms: template?.binding.plan.limits.runtime_ms ?? null,
    expect_ms,
    keep,
    plan_file: plan_file === null ? null : { path: plan_file, sha256: plan_file_hash ?? '' },
    declared_in,
    binding_digest,
    schedule,
    cursor,
    next_slot,
    backlog: stored.backlog,
    held_by: holder ? outcomeOf(holder) : null,
    recent: recent.map((row) => ({ ...row, failure: columns.failure(row.failure) ?? null })),
    predecessor_id: stored.predecessor_id,
    successor_id: stored.successor_id,
    created_at: stored.created_at,
    updated_at: stored.updated_at,
  };
}

function isOutdated(core: Core, { status, schedule, next_slot, template }: StoredDefinition): boolean {
  const isOver = status === 'cancelled' || (status === 'active' && schedule?.kind === 'once' && next_slot === null);
  return !isOver && template !== null && settingChanges(template.binding, core.settings.current).length > 0;
}

export function definitionRecords(core: Core, id: string): DefinitionRecords {
  const definition = definitionView(core, getDefinition(core, id));
  const { schedule, next_slot } = definition;
  const next_slots = schedule && next_slot !== null ? slotsAfter(schedule, next_slot - 1, slotsShown) : [];
  return { definition, next_slots };
}

/** The definitions whose slots come next. */
export function upcomingDefinitions(core: Core): Definition[] {
  const sql = 'SELECT * FROM definitions WHERE next_slot IS NOT NULL ORDER BY next_slot LIMIT ?';
  const views = core.ledger
    .all<DefinitionRow>(sql, upcomingShown)
    .map((row) => definitionView(core, toDefinition(row)));
  return views.filter(({ damage }) => damage === undefined);
}

function outcomeOf({ id, key, state, reason, failure, created_at, resolved_at }: Occurrence): Outcome {
  return { id, key, state, reason, failure, created_at, resolved_at };
}
