import { timingSafeEqual } from 'node:crypto';
import { SalError } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import type { Call } from '../../core/handlers.js';
import type { Entry, EntryState, RunnerResult } from '../../protocol/queue.js';
import type { ActionThread } from './action-thread.js';
import { finishEntry, getEntry, noSuchEntry, type Outcome } from './entries.js';

export async function recordResult(core: Core, thread: ActionThread, result: RunnerResult, call: Call) {
  const { entry_id: id, nonce, status, report, error } = result;
  requireClaim(core, id, nonce);
  if (status === 'completed' && report === undefined) {
    throw new SalError('invalid_input', 'A completed entry needs a report.', 'Give it with --report FILE.');
  }
  // A runner that quotes its own command line must not put the nonce where it is listed.
  const hide = (text: string) => text.replaceAll(nonce, '[nonce]');
  const kept = report === undefined ? undefined : JSON.parse(hide(JSON.stringify(report)));
  const outcome: Outcome =
    status === 'completed'
      ? await judgeReport(core, thread, id, kept)
      : { reason: 'runner-error', error: error === undefined ? null : hide(error), report: kept };
  return call.commit(() => ({ entry: finishOrRefuse(core, id, outcome) }));
}

/** Checks a report against the schema that the entry was submitted with. */
export async function judgeReport(
  { ledger }: Core,
  thread: ActionThread,
  id: string,
  report: unknown,
  signal?: AbortSignal,
): Promise<Outcome> {
  const schema = ledger.get<{ digest: string; json: string }>(
    `SELECT digest, schema AS json FROM queue_entries JOIN queue_report_schemas ON digest = report_schema WHERE id = ?`,
    id,
  );
  if (!schema) {
    throw noSuchEntry(id);
  }
  const problem = await thread.run('checkReport', { schema, json: JSON.stringify(report) }, { signal });
  return problem === null ? { report } : { reason: 'report-invalid', error: `${problem}.`, report };
}

/** Inside a write. */
export function finishOrRefuse(core: Core, id: string, outcome: Outcome): Entry {
  const entry = finishEntry(core, id, outcome);
  if (!entry) {
    throw notRunning(id, getEntry(core, id).state);
  }
  return entry;
}

function requireClaim({ ledger }: Core, id: string, given: string): void {
  const row = ledger.get<{ state: EntryState; nonce: string; claimed_at: number | null }>(
    'SELECT state, nonce, claimed_at FROM queue_entries WHERE id = ?',
    id,
  );
  if (!row) {
    throw noSuchEntry(id);
  }
  const [wanted, offered] = [Buffer.from(row.nonce), Buffer.from(given)];
  // Nobody has been told the nonce of an entry that was never claimed, so its state is the more useful answer.
  if (row.claimed_at !== null && !(wanted.length === offered.length && timingSafeEqual(wanted, offered))) {
    throw new SalError('not_allowed', `That is not the nonce of ${id}.`, 'Use the one from `sal queue claim --json`.');
  }
  if (row.state !== 'running') {
    throw notRunning(id, row.state);
  }
}

function notRunning(id: string, state: EntryState): SalError {
  const standing = state === 'queued' ? 'has not been claimed' : `has already ${state}`;
  return new SalError(
    'invalid_input',
    `The entry ${id} is not running: it ${standing}.`,
    `See \`sal queue show ${id}\`.`,
  );
}
