import { SalError } from '../base/errors.js';
import { limits } from '../base/limits.js';
import type { Core } from '../core/core.js';
import { type StoredJob, setJobStatus } from '../drafts/jobs.js';
import { getTaskRow } from '../drafts/tasks.js';
import type { Accepted } from '../protocol/jobs.js';
import type { Occurrence } from '../protocol/records.js';
import { createOccurrence, type NewOccurrence } from '../runs/life/apply.js';
import { jobOf } from '../runs/views.js';
import { type LogicalKey, spendKey } from './spent-keys.js';

type Identity = Pick<NewOccurrence, 'definition_id' | 'retry_of' | 'wake_at'>;

/** Spends the key, consumes the job and queues its one occurrence, whose grant is the binding's step bound. */
export function triggerJob(core: Core, job: StoredJob, logical: LogicalKey, identity: Identity = {}): Occurrence {
  requireRoomInQueue(core);
  setJobStatus(core, job, 'triggered');
  const { source, tree_digest } = job.binding.workspace;
  const occurrence = createOccurrence(core, {
    ...identity,
    key: logical.key,
    name: job.name,
    reply_to: job.binding.reply?.to,
    plan: job.binding.plan,
    session_id: getTaskRow(core, job.task_id).session_id,
    task_id: job.task_id,
    job_id: job.id,
    root: tree_digest === null ? source : undefined,
  });
  spendKey(core, logical, occurrence.id);
  return occurrence;
}

export function accepted(core: Core, occurrence: Occurrence, duplicate: boolean, warnings: string[] = []): Accepted {
  return { job: jobOf(core, occurrence), occurrence, duplicate, warnings };
}

/** The span of the queue's sequence numbers is found at once, and only a wide one makes counting worthwhile. */
function requireRoomInQueue({ ledger }: Core): void {
  const queued = `FROM occurrences WHERE resolved_at IS NULL AND state = 'queued'`;
  const full = ledger.get(
    `SELECT 1 WHERE CASE WHEN (SELECT max(seq) ${queued}) - (SELECT min(seq) ${queued}) + 1 >= :limit
                         THEN (SELECT count(*) ${queued}) >= :limit END`,
    { limit: limits.queuedOccurrences },
  );
  if (full) {
    throw new SalError('limit', `${limits.queuedOccurrences} occurrences are queued already.`, 'Wait for some to run.');
  }
}
