import type { Core } from '../core/core.js';
import { stored } from '../core/stored-json.js';
import type { BoundWorkspace } from '../protocol/records.js';

/** What a schedule's run has besides its occurrence. */
export interface Reservation {
  isTest: boolean;
  /** The occurrence's own capture, once it has committed. */
  workspace: BoundWorkspace | null;
}

export function recordReservation({ ledger }: Core, occurrenceId: string, isTest: boolean): void {
  ledger.run('INSERT INTO reservations (occurrence_id, is_test) VALUES (?, ?)', occurrenceId, Number(isTest));
}

export function reservationOf({ ledger }: Core, occurrenceId: string): Reservation {
  const sql = 'SELECT is_test, workspace FROM reservations WHERE occurrence_id = ?';
  const row = ledger.get<{ is_test: number; workspace: string | null }>(sql, occurrenceId);
  return { isTest: row?.is_test === 1, workspace: stored.workspace(row?.workspace ?? null) ?? null };
}

export function recordCapture({ ledger }: Core, occurrenceId: string, workspace: BoundWorkspace | null): void {
  const sql = 'UPDATE reservations SET workspace = ?, artifact = ? WHERE occurrence_id = ?';
  ledger.run(sql, workspace && JSON.stringify(workspace), workspace?.tree_digest, occurrenceId);
}
