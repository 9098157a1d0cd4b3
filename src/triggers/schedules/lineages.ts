import type { PlanFile } from '../../base/plan-file.js';
import type { Core } from '../../core/core.js';
import { settleAttention } from '../../core/inbox/items.js';
import { signalAfterCommit } from '../../core/signals.js';
import type { DefinitionStatus } from '../../protocol/schedules.js';

/** What is said of a schedule besides its template and timing. It carries on through `replace`. */
export interface Lineage {
  keep: number | null;
  expect_ms: number | null;
  plan_file: string | null;
  plan_file_hash: string | null;
  declared_in: string | null;
  entry_digest: string | null;
  timing_digest: string | null;
}

const fields = [
  'keep',
  'expect_ms',
  'plan_file',
  'plan_file_hash',
  'declared_in',
  'entry_digest',
  'timing_digest',
] as const;

export function lineageOf({ ledger }: Core, id: string): Lineage {
  const blank = () => Object.fromEntries(fields.map((field) => [field, null])) as unknown as Lineage;
  return ledger.get<Lineage>(`SELECT ${fields} FROM lineages WHERE id = ?`, id) ?? blank();
}

/** Inside a write. What is undefined stays as it is. */
export function changeLineage(core: Core, id: string, change: Partial<Lineage>): void {
  const earlier = lineageOf(core, id);
  const values = fields.map((field) => (change[field] === undefined ? earlier[field] : change[field]));
  core.ledger.run(`UPDATE lineages SET (${fields}) = (${fields.map(() => '?')}) WHERE id = ?`, ...values, id);
  if (change.expect_ms !== undefined && change.expect_ms !== earlier.expect_ms) {
    forgetOverdue(core, id);
  }
}

/** Inside a write: has the next sync of the file that declares it compare its entry and its timing anew. */
export function forgetDeclaration(core: Core, id: string): void {
  changeLineage(core, id, { entry_digest: null, timing_digest: null });
}

/** The columns for a plan's file. Null clears them, and undefined leaves them as they are. */
export function planFileFields(file: PlanFile | null | undefined): Partial<Lineage> {
  return file === undefined ? {} : { plan_file: file?.path ?? null, plan_file_hash: file?.sha256 ?? null };
}

/** Inside a write. A success is expected only of a schedule that is active, and counts from when it became so. */
export function followStatus(core: Core, id: string, status: DefinitionStatus): void {
  core.ledger.run(
    `INSERT INTO lineages (id, expected_since) VALUES (:id, :since)
     ON CONFLICT DO UPDATE
     SET is_live = :isLive, expected_since = iif(:since IS NULL, NULL, coalesce(expected_since, :since))`,
    { id, since: status === 'active' ? core.clock.now() : null, isLive: Number(status !== 'cancelled') },
  );
  if (status !== 'active') {
    forgetOverdue(core, id);
  }
}

function forgetOverdue(core: Core, id: string): void {
  core.ledger.run('UPDATE lineages SET is_overdue = 0 WHERE id = ?', id);
  settleAttention(core, `overdue:${id}`);
  signalAfterCommit(core, 'definition');
}
