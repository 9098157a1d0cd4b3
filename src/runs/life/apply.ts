// The one place that writes a run's state.

import { join } from 'node:path';
import { newId } from '../../base/ids.js';
import type { Core } from '../../core/core.js';
import { type EventOwner, recordRunEvent } from '../../core/events.js';
import { signalAfterCommit } from '../../core/signals.js';
import { cancelTask, getJob } from '../../drafts/jobs.js';
import { charge } from '../../drafts/tasks.js';
import type { Plan } from '../../protocol/plan.js';
import type { Occurrence } from '../../protocol/records.js';
import { pendingApprovalOf, recordDecision } from '../approvals/records.js';
import { dispatchAttempt, endAttempt } from '../attempts.js';
import { freeLocks, takeLocks } from '../claim/held-locks.js';
import { dispatchEffect, recordFinding } from '../effects.js';
import { handOn } from '../root/stored-layers.js';
import { forgetRefusals } from '../spent-routes.js';
import { getOccurrence } from '../store.js';
import { noteOutcome } from '../track-record.js';
import { raiseStuckItem, reportResult, settleStuckItem } from './attention.js';
import { readFacts } from './facts.js';
import type { Consequence, Happening } from './happenings.js';
import { firstStatus, next } from './machine.js';
import { refusalError } from './refusals.js';
import type { Status } from './states.js';

export type NewOccurrence = Pick<Occurrence, 'key' | 'name' | 'session_id'> &
  Partial<Pick<Occurrence, 'task_id' | 'job_id' | 'definition_id' | 'root' | 'retry_of' | 'reply_to' | 'wake_at'>> & {
    plan: Pick<Plan, 'locks' | 'priority'>;
  };

const longestMessage = 8192;

/** Inside a write. */
export function createOccurrence(core: Core, { plan, ...fields }: NewOccurrence): Occurrence {
  const id = newId('occ');
  core.ledger.run(
    `INSERT INTO occurrences (id, key, name, session_id, task_id, job_id, definition_id, retry_of, state, root,
                              reply_to, locks, priority, wake_at, created_at)
     VALUES (:id, :key, :name, :session_id, :task_id, :job_id, :definition_id, :retry_of, :state, :root,
             :reply_to, :locks, :priority, :wake_at, :now)`,
    {
      task_id: null,
      job_id: null,
      definition_id: null,
      retry_of: null,
      ...fields,
      id,
      reply_to: fields.reply_to ?? null,
      wake_at: fields.wake_at ?? null,
      state: firstStatus(Boolean(fields.job_id)).state,
      root: fields.root ?? join(core.paths.roots, id),
      locks: plan.locks?.length ? JSON.stringify(plan.locks) : null,
      priority: plan.priority ?? 0,
      now: core.clock.now(),
    },
  );
  return announce(core, id, { key: fields.key, job_id: fields.job_id });
}

/** Inside a write: moves a run as the machine says, or throws its refusal. Returns where the run then stands. */
export function apply(core: Core, id: string, happening: Happening): Status {
  const { owner, consequences, status } = decide(core, id, happening);
  let entered: Occurrence | undefined;
  for (const consequence of consequences) {
    if (consequence.type === 'enter') {
      entered = enter(core, id, consequence.status);
    } else {
      carryOut(core, owner, consequence, () => entered ?? getOccurrence(core, id));
    }
  }
  return status;
}

/** Throws the refusal that `apply` would, ahead of slow work. */
export function requireLegal(core: Core, id: string, happening: Happening): void {
  decide(core, id, happening);
}

function decide(core: Core, id: string, happening: Happening) {
  const facts = readFacts(core, id);
  const move = next(facts, happening);
  if (typeof move === 'string') {
    throw refusalError(core, getOccurrence(core, id), move);
  }
  return { owner: { id, task_id: facts.task_id }, consequences: move.consequences, status: move.run.status };
}

function carryOut(
  core: Core,
  owner: EventOwner,
  step: Exclude<Consequence, { type: 'enter' }>,
  run: () => Occurrence,
): unknown {
  const { id, task_id } = owner;
  switch (step.type) {
    case 'link_job':
      return core.ledger.run('UPDATE occurrences SET task_id = :task_id, job_id = :job_id WHERE id = :id', {
        ...step,
        id,
      });
    case 'open_attempt':
      return dispatchAttempt(core, owner, step.attempt);
    case 'end_attempt':
      return endAttempt(core, owner, step.attemptId, step.end);
    case 'open_effect':
      return dispatchEffect(core, id, step.connector);
    case 'record_finding':
      return recordFinding(core, id, step.finding);
    case 'record_exception':
      return core.ledger.run('UPDATE occurrences SET exception = ? WHERE id = ?', JSON.stringify(step.exception), id);
    case 'record_failure':
      return core.ledger.run('UPDATE occurrences SET failure = ? WHERE id = ?', JSON.stringify(step.failure), id);
    case 'count_retries':
      return core.ledger.run('UPDATE occurrences SET retries = ? WHERE id = ?', step.retries, id);
    case 'time_quota':
      return core.ledger.run('UPDATE occurrences SET quota_since = ? WHERE id = ?', step.since, id);
    case 'forget_refusals':
      return forgetRefusals(core, getJob(core, run().job_id ?? '').binding.agent?.name ?? '');
    case 'charge_time':
      return task_id && charge(core, task_id, 'runtime_ms', step.milliseconds);
    case 'take_locks':
      return takeLocks(core, id);
    case 'free_locks':
      return freeLocks(core, id);
    case 'cancel_task':
      return task_id && cancelTask(core, task_id);
    case 'void_approval':
      return recordDecision(core, pendingApprovalOf(core, id)?.id ?? '', 'void');
    case 'raise_attention':
      return raiseStuckItem(core, run(), step.advice);
    case 'settle_attention':
      return settleStuckItem(core, id);
    case 'report_result':
      return reportResult(core, run());
    case 'note_outcome':
      return noteOutcome(core, run());
    case 'hand_on_carry':
      return handOn(core, run());
    case 'tell_schedule':
      return core.tellSchedule(run());
  }
}

function enter(core: Core, id: string, status: Status): Occurrence {
  const { state, reason, message, resolved } = status;
  core.ledger.run(
    `UPDATE occurrences
     SET state = :state, reason = :reason, message = :message, wake_at = :wake_at,
         started_at = coalesce(started_at, iif(:state = 'running', :now, NULL)),
         ended_at = iif(:ended, iif(state = :state, ended_at, :now), NULL),
         resolved_at = iif(:resolved, :now, NULL),
         check_outputs = iif(:resolved, NULL, check_outputs)
     WHERE id = :id`,
    {
      id,
      state,
      reason,
      message: message?.slice(0, longestMessage) ?? null,
      wake_at: status.reason === 'retry' || status.reason === 'quota' ? status.wakeAt : null,
      ended: Number(resolved || state === 'failed' || state === 'cancelled'),
      resolved: Number(resolved),
      now: core.clock.now(),
    },
  );
  return announce(core, id, {
    reason: reason ?? undefined,
    message: message ?? undefined,
    resolved: resolved || undefined,
  });
}

function announce(core: Core, id: string, data: object): Occurrence {
  const occurrence = getOccurrence(core, id);
  recordRunEvent(core, `occurrence.${occurrence.state}`, occurrence, data);
  signalAfterCommit(core, 'occurrence', occurrence);
  return occurrence;
}
