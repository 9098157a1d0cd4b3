import type { Effect } from '../../protocol/effects.js';
import type { Attempt } from '../../protocol/records.js';
import type { ReasonOf } from './reasons.js';

/** Where a run stands. It is `resolved` once its outcome is final, its processes dead and its effect settled. */
export type Status = { message: string | null } & (
  | { state: 'reserved' | 'queued' | 'running'; reason: null; resolved: false }
  | { state: 'waiting'; reason: 'approval' | 'review'; resolved: false }
  | { state: 'waiting'; reason: 'retry' | 'quota'; resolved: false; wakeAt: number }
  | { state: 'blocked'; reason: ReasonOf<'blocked'>; resolved: false }
  | { state: 'failed'; reason: ReasonOf<'failed'>; resolved: false }
  /** Closed by its schedule's policy. */
  | { state: 'failed'; reason: ReasonOf<'failed'> | 'limit'; resolved: true }
  /** The same, but it is resolved only once its processes are dead and its work is saved. */
  | { state: 'failed'; reason: 'interrupted'; resolved: boolean }
  | { state: 'cancelled'; reason: null | 'discarded' | 'outcome_unknown'; resolved: boolean }
  | { state: 'succeeded' | 'succeeded_with_exception'; reason: null; resolved: true }
  | { state: 'skipped'; reason: 'when'; resolved: true }
);

export type EffectFacts = Pick<Effect, 'connector' | 'state' | 'detail' | 'settled_by'>;

/** All that decides a run's next move. */
export interface RunFacts {
  status: Status;
  /** Whether it has its task and job. Only a schedule's run is ever without them. */
  isAdmitted: boolean;
  isScheduled: boolean;
  /** Whether a definite failure is resolved without a person: its schedule asks for that, or it is only a test. */
  closesFailures: boolean;
  closesInterruptions: boolean;
  locks: 'none' | 'wanted' | 'held';
  /** How many retries the present step has had since an operator last had to step in. */
  retries: number;
  /** Likewise, when it first had to wait for a quota. */
  quotaSince: number | null;
  hasResult: boolean;
  hasPendingApproval: boolean;
  /** The attempt that is dispatched and not yet settled. */
  attempt: Pick<Attempt, 'id' | 'kind' | 'step_key'> | null;
  /** The one call of its connector. */
  effect: EffectFacts | null;
}

type Standing = { state: string; reason: string | null };

/** Whether it waits for a time, after which it goes on without a person. */
export function wakesItself({ reason }: Pick<Standing, 'reason'>): boolean {
  return reason === 'retry' || reason === 'quota';
}

/** For an unresolved run: whether it has stopped in a state that a person must get it out of. */
export function isStuck(run: Standing): boolean {
  return ['failed', 'blocked', 'waiting'].includes(run.state) && !wakesItself(run) && !isClosing(run);
}

export function isUnderWay(status: Status): boolean {
  return !status.resolved && status.state !== 'cancelled' && !isStuck(status);
}

/** For an unresolved run: whether it was interrupted, and its schedule's policy is closing it. */
export function isClosing({ state, reason }: Standing): boolean {
  return state === 'failed' && reason === 'interrupted';
}

/** Locks are kept through waits, and for as long as a process may be alive. */
export function keepsLocks(status: Status): boolean {
  const { state, reason, resolved } = status;
  const mayHaveProcesses = reason === 'processes_survive' || (state === 'cancelled' && reason !== 'outcome_unknown');
  return !resolved && (isUnderWay(status) || state === 'waiting' || mayHaveProcesses);
}

/** Whether a run that has no job yet is tried without an operator's word. */
export function awaitsAdmission({ state, reason }: Standing, isAdmitted: boolean): boolean {
  const isTriedAgain = state === 'blocked' && (reason === 'provisioning' || reason === 'scope_changed');
  return !isAdmitted && (state === 'reserved' || isTriedAgain);
}

/** Whether it is cancelled or being closed, and its processes have yet to be ended and its work saved. */
export function awaitsDrain(run: Standing & { resolved_at: number | null }): boolean {
  return (
    run.resolved_at === null && (isClosing(run) || (run.state === 'cancelled' && run.reason !== 'outcome_unknown'))
  );
}

export function needsPerson(status: Status): boolean {
  return !status.resolved && (isStuck(status) || status.reason === 'outcome_unknown');
}

export function isSettled({ state }: EffectFacts): boolean {
  return state === 'happened' || state === 'not_happened';
}
