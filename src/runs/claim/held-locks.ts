// The locks that runs hold, from their first attempt on. The line has them in memory, a little earlier.

import type { Core } from '../../core/core.js';

/** The table's key would refuse a lock that another run holds. */
export function takeLocks({ ledger }: Core, occurrenceId: string): void {
  const sql = `INSERT INTO held_locks (name, occurrence_id)
               SELECT value, occurrences.id FROM occurrences, json_each(locks) WHERE occurrences.id = ?`;
  ledger.run(sql, occurrenceId);
}

export function freeLocks({ ledger }: Core, occurrenceId: string): void {
  ledger.run('DELETE FROM held_locks WHERE occurrence_id = ?', occurrenceId);
}

export function holdsLocks({ ledger }: Core, occurrenceId: string): boolean {
  return ledger.get('SELECT 1 FROM held_locks WHERE occurrence_id = ?', occurrenceId) !== undefined;
}

export function heldLocks({ ledger }: Core): { name: string; occurrence_id: string }[] {
  return ledger.all('SELECT name, occurrence_id FROM held_locks');
}
