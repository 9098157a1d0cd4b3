import type { Core } from '../core/core.js';
import { type EventOwner, recordRunEvent } from '../core/events.js';
import type { CheckReceipt } from '../protocol/records.js';

export type NewReceipt = Omit<CheckReceipt, 'voided_at'> & {
  /** The end of a failed check's output, for the inbox. */
  output: string | null;
};

const receiptsShown = 256;

export function recordReceipt(core: Core, owner: EventOwner, receipt: NewReceipt): void {
  core.ledger.run(
    `INSERT INTO check_receipts (task_id, attempt_id, check_key, tree_digest, passed, exit_code, message, output,
                                 checked_at)
     VALUES (:task_id, :attempt_id, :check_key, :tree_digest, :passed, :exit_code, :message, :output, :checked_at)`,
    { ...receipt, task_id: owner.task_id, passed: Number(receipt.passed) },
  );
  const { check_key, tree_digest, attempt_id } = receipt;
  recordRunEvent(core, receipt.passed ? 'check.passed' : 'check.failed', owner, { check_key, tree_digest, attempt_id });
}

export function voidReceipts(core: Core, taskId: string): void {
  const sql = 'UPDATE check_receipts SET voided_at = ? WHERE task_id = ? AND voided_at IS NULL';
  core.ledger.run(sql, core.clock.now(), taskId);
}

/** The latest ones, oldest first. */
export function receiptsOf({ ledger }: Core, taskId: string): CheckReceipt[] {
  const rows = ledger.all<Omit<CheckReceipt, 'passed'> & { passed: number }>(
    `SELECT attempt_id, check_key, tree_digest, passed, exit_code, message, checked_at, voided_at
     FROM check_receipts WHERE task_id = ? ORDER BY seq DESC LIMIT ${receiptsShown}`,
    taskId,
  );
  return rows.reverse().map((row) => ({ ...row, passed: row.passed === 1 }));
}
