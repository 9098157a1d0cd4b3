import { SalError } from '../base/errors.js';
import type { Core } from '../core/core.js';
import type { Occurrence } from '../protocol/records.js';
import { findOccurrence } from '../runs/store.js';

export interface LogicalKey {
  /** `job:ID`, `directory:PATH` or `definition:ID`. */
  scope: string;
  key: string;
  /** What else must be the same for a repeat to count as one. */
  fingerprint?: string;
}

export function spendKey(core: Core, { scope, key, fingerprint }: LogicalKey, occurrenceId: string): void {
  core.ledger.run(
    'INSERT INTO spent_keys (scope, key, occurrence_id, fingerprint, spent_at) VALUES (?, ?, ?, ?, ?)',
    scope,
    key,
    occurrenceId,
    fingerprint,
    core.clock.now(),
  );
}

export function spentKey({ ledger }: Core, { scope, key }: LogicalKey) {
  const sql = 'SELECT occurrence_id, fingerprint FROM spent_keys WHERE scope = ? AND key = ?';
  return ledger.get<{ occurrence_id: string; fingerprint: string | null }>(sql, scope, key);
}

export function hasSpentKey({ ledger }: Core, scope: string): boolean {
  return ledger.get('SELECT 1 FROM spent_keys WHERE scope = ? LIMIT 1', scope) !== undefined;
}

/** The occurrence that a key was spent on, or undefined if the key is fresh. */
export function occurrenceOfKey(core: Core, logical: LogicalKey): Occurrence | undefined {
  const spent = spentKey(core, logical);
  if (!spent) {
    return undefined;
  }
  const used = `The key "${logical.key}" was used for ${spent.occurrence_id}`;
  const details = { occurrence_id: spent.occurrence_id };
  if (spent.fingerprint !== (logical.fingerprint ?? null)) {
    throw new SalError('conflict', `${used}, with a different plan.`, 'Choose another key.', details);
  }
  const occurrence = findOccurrence(core, spent.occurrence_id);
  if (!occurrence) {
    const message = `${used}, whose record is no longer kept. It will not run again.`;
    throw new SalError('consumed', message, 'Choose another key.', details);
  }
  return occurrence;
}
