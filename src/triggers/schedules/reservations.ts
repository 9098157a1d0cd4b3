import { SalError } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import { createSession } from '../../drafts/sessions.js';
import type { Occurrence } from '../../protocol/records.js';
import { createOccurrence } from '../../runs/life/apply.js';
import { recordReservation } from '../../runs/reservations.js';
import { type OccurrenceRow, ofLineage, selectOccurrences, toOccurrence } from '../../runs/store.js';
import { type LogicalKey, spendKey, spentKey } from '../spent-keys.js';
import { getCurrent, requireNotCancelled, type StoredDefinition, templateOf } from './definitions.js';

export function keyOf({ lineage_id }: StoredDefinition, key: string): LogicalKey {
  return { scope: `definition:${lineage_id}`, key };
}

/** Spends a key on a new session and occurrence. Their root, task and job come after this has committed. */
export function reserve(
  core: Core,
  definition: StoredDefinition,
  key: string,
  { isTest = false, retryOf, wakeAt }: { isTest?: boolean; retryOf?: string; wakeAt?: number } = {},
): Occurrence {
  const template = templateOf(definition);
  const { source } = template.binding.workspace;
  const occurrence = createOccurrence(core, {
    key,
    name: definition.name,
    plan: template.binding.plan,
    session_id: createSession(core, source),
    definition_id: definition.id,
    retry_of: retryOf,
    wake_at: wakeAt,
    root: template.source === 'in-place' ? source : undefined,
  });
  recordReservation(core, occurrence.id, isTest);
  spendKey(core, keyOf(definition, key), occurrence.id);
  return occurrence;
}

/** Whether any revision ran this instant, which can be so only after the clock was set back. */
export function hasRun(core: Core, definition: StoredDefinition, slot: number): boolean {
  const keys = Array.from({ length: definition.revision }, (_, index) => `schedule:${index + 1}:${slot}`);
  return keys.some((key) => spentKey(core, keyOf(definition, key)));
}

/** The unresolved occurrence of a definition or of one that it replaced. A retry stands for the run that it cancelled. */
export function holderOf({ ledger }: Core, { lineage_id }: StoredDefinition): Occurrence | undefined {
  const sql = `${selectOccurrences} INDEXED BY one_unresolved_occurrence WHERE ${ofLineage} AND resolved_at IS NULL
               ORDER BY seq DESC`;
  const row = ledger.get<OccurrenceRow>(sql, lineage_id);
  return row && toOccurrence(row);
}

/** Returns the definition as it is now, if it may have a new occurrence once `leaving` is resolved. */
export function requireVacancy(core: Core, definitionId: string, leaving?: string): StoredDefinition {
  const definition = getCurrent(core, definitionId);
  requireNotCancelled(definition);
  const holder = holderOf(core, definition);
  if (holder && holder.id !== leaving) {
    const message = `The schedule ${JSON.stringify(definition.name)} has an unresolved occurrence: ${holder.id} is ${holder.state}.`;
    const hint = `Wait for it or settle it. See \`sal status ${holder.id}\`.`;
    throw new SalError('conflict', message, hint, { occurrence_id: holder.id });
  }
  return definition;
}
