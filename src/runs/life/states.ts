import type { Effect } from '../../protocol/effects.js';
import type { Attempt } from '../../protocol/records.js';
import type { ReasonOf } from './reasons.js';

/** Where a run stands. It is `resolved` once its outcome is final, its processes dead and its effect settled. */
export type Status = { message: string | null } & (
  | { state: 'reserved' | 'queued' | 'running'; reason: null; resolved: false }
  | { state: 'waiting'; reason: ReasonOf<'waiting'>; resolved: false }
  | { state: 'blocked'; reason: ReasonOf<'blocked'>; resolved: false }
  | { state: 'failed'; reason: ReasonOf<'failed'>; resolved: false }
  /** Closed by its schedule's policy. */
  | { state: 'failed'; reason: ReasonOf<'failed'> | 'limit'; resolved: true }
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
  hasResult: boolean;
  hasPendingApproval: boolean;
  /** The attempt that is dispatched and not yet settled. */
  attempt: Pick<Attempt, 'id' | 'kind' | 'step_key'> | null;
  /** The one call of its connector. */
  effect: EffectFacts | null;
}

export function isUnderWay({ state }: Pick<Status, 'state'>): boolean {
  return state === 'reserved' || state === 'queued' || state === 'running';
}

type Standing = { state: string; reason: string | null };

/** Whether a run that has no job yet is tried without an operator's word. */
export function awaitsAdmission({ state, reason }: Standing, isAdmitted: boolean): boolean {
  const isTriedAgain = state === 'blocked' && (reason === 'provisioning' || reason === 'scope_changed');
  return !isAdmitted && (state === 'reserved' || isTriedAgain);
}

/** Whether it is cancelled, and its processes have yet to be ended and its work saved. */
export function awaitsDrain({ state, reason, resolved_at }: Standing & { resolved_at: number | null }): boolean {
  return state === 'cancelled' && resolved_at === null && reason !== 'outcome_unknown';
}

export function needsPerson({ state, reason, resolved }: Status): boolean {
  return (
    !resolved && (state === 'failed' || state === 'blocked' || state === 'waiting' || reason === 'outcome_unknown')
  );
}

export function isSettled({ state }: EffectFacts): boolean {
  return state === 'happened' || state === 'not_happened';
}
