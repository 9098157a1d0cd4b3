import { digestOf } from '../../base/digest.js';
import { notFound, SalError } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import type { Core } from '../../core/core.js';
import { recordRunEvent } from '../../core/events.js';
import { signalAfterCommit } from '../../core/signals.js';
import { stored } from '../../core/stored-json.js';
import type { Approval, Operation } from '../../protocol/approvals.js';
import { getOccurrence } from '../store.js';

export type ApprovalRow = Omit<Approval, 'operation' | 'allow'> & { seq: number; operation: string; allow: string };

export type Answer = Exclude<Approval['state'], 'pending'>;

export interface ApprovalRequest {
  occurrence_id: string;
  /** Left out by an asker that is outside any attempt. Its approval then outlasts a restart. */
  attempt_id?: string;
  operation: Operation;
  allow?: string[];
  /** Without it, the approval never expires. */
  timeoutMs?: number;
}

const summaryLength = 400;
const storedInputLength = 32 * 1024;

export function recordRequest(core: Core, request: ApprovalRequest): Approval {
  const { occurrence_id, attempt_id, operation, allow = [], timeoutMs } = request;
  const id = newId('apr');
  const now = core.clock.now();
  core.ledger.run(
    `INSERT INTO approvals (id, occurrence_id, attempt_id, state, summary, operation, operation_digest,
                            allow, created_at, expires_at)
     VALUES (?, ?, ?, 'pending', ?, ?, ?, ?, ?, ?)`,
    id,
    occurrence_id,
    attempt_id ?? null,
    summarize(operation),
    JSON.stringify(withBoundedInput(operation)),
    digestOf(operation),
    JSON.stringify(allow),
    now,
    timeoutMs === undefined ? null : now + timeoutMs,
  );
  return announce(core, id);
}

/** An approval is answered once. */
export function recordDecision(core: Core, id: string, answer: Answer): Approval {
  const sql = `UPDATE approvals SET state = ?, decided_at = ? WHERE id = ? AND state = 'pending'`;
  if (core.ledger.run(sql, answer, core.clock.now(), id) === 0) {
    throw alreadyDecided(getApproval(core, id));
  }
  return announce(core, id);
}

export function getApproval({ ledger }: Core, id: string): Approval {
  const row = ledger.get<ApprovalRow>('SELECT * FROM approvals WHERE id = ?', id);
  if (!row) {
    throw notFound('approval', id, 'See `sal approvals list`.');
  }
  return toApproval(row);
}

export function pendingApprovalOf({ ledger }: Core, occurrenceId: string): Approval | undefined {
  const sql = `SELECT * FROM approvals WHERE occurrence_id = ? AND state = 'pending'`;
  const row = ledger.get<ApprovalRow>(sql, occurrenceId);
  return row && toApproval(row);
}

export function toApproval({ seq, ...row }: ApprovalRow): Approval {
  const unknown = { kind: 'other', title: 'The record of this operation is damaged.', command: null, paths: [] };
  return { ...row, operation: stored.operation(row.operation) ?? unknown, allow: stored.texts(row.allow) ?? [] };
}

export function summarize({ kind, title, command, paths }: Operation): string {
  const line = `${kind}: ${command ?? (paths.join(', ') || title)}`;
  return line.length > summaryLength ? `${line.slice(0, summaryLength).toWellFormed()}… (cut short)` : line;
}

/** The digest still covers the whole of it. */
function withBoundedInput(operation: Operation): Operation {
  const spelled = JSON.stringify(operation.input) ?? '';
  const start = `${spelled.slice(0, storedInputLength).toWellFormed()}… (cut short)`;
  return spelled.length > storedInputLength ? { ...operation, input: start } : operation;
}

function alreadyDecided({ id, state }: Approval): SalError {
  const fate = { void: 'is void, because its run no longer waits for it', expired: 'has expired' }[state as string];
  return new SalError('conflict', `The approval ${id} ${fate ?? `was ${state} already`}.`, 'See `sal approvals list`.');
}

function announce(core: Core, id: string): Approval {
  const approval = getApproval(core, id);
  const { occurrence_id, attempt_id, state, summary } = approval;
  const type = `approval.${state === 'pending' ? 'requested' : state}`;
  recordRunEvent(core, type, getOccurrence(core, occurrence_id), { approval_id: id, attempt_id, summary });
  signalAfterCommit(core, 'approval');
  return approval;
}
