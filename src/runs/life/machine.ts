// Every legal move of a run. All here is pure: `apply.ts` reads the facts and writes the consequences.

import { formatDuration } from '../../base/quantities.js';
import { delayAfter } from '../../protocol/retry-delays.js';
import type { AttemptEnd } from '../attempts.js';
import { follow } from './follow.js';
import type { Advice, ConnectorFacts, Consequence, Happening, Refusal } from './happenings.js';
import { describeAction, describeEffect, gistOf } from './messages.js';
import { isTrouble, type Outcome, type QuotaWait, type Trouble, trouble } from './outcomes.js';
import { isFailure, reasons } from './reasons.js';
import { isRetried, type RetryTerms } from './retries.js';
import type { RunFacts, Status } from './states.js';
import {
  awaitsAdmission,
  type EffectFacts,
  isClosing,
  isSettled,
  isUnderWay,
  keepsLocks,
  needsPerson,
  wakesItself,
} from './states.js';

type Move = Consequence[] | Refusal;
type Moves = { [Type in Happening['type']]: (run: RunFacts, happening: Extract<Happening, { type: Type }>) => Move };

const stay: Consequence[] = [];

const moves: Moves = {
  admitted(run, { task_id, job_id }) {
    return awaitsAdmission(run.status, run.isAdmitted)
      ? [{ type: 'link_job', task_id, job_id }, goOn('queued')]
      : 'busy';
  },

  dispatched(run, { attempt, connector }) {
    if (!isIn(run, 'queued', 'running') || run.attempt || run.effect) {
      return 'busy';
    }
    const effect: Consequence[] = connector === undefined ? [] : [{ type: 'open_effect', connector }];
    const locks: Consequence[] = run.locks === 'wanted' ? [{ type: 'take_locks' }] : [];
    return [...keepRunning(run), ...locks, { type: 'open_attempt', attempt }, ...effect];
  },

  attempt_ended(run, { outcome, sequel, exitCode, retry }) {
    if (!run.attempt || run.effect) {
      return 'busy';
    }
    const decisive = outcome.kind === 'completed' && sequel ? sequel : outcome;
    // Verification has failed if its checks have. A step is not to blame for a verdict or an unsaved result.
    const isVerdict = run.attempt.kind === 'verify' && decisive.kind === 'trouble' && isFailure(decisive.reason);
    const ending = endAttempt(run, { ...attemptEndOf(isVerdict ? decisive : outcome), exit_code: exitCode });
    // A cancellation that has committed wins over whatever the run came to.
    if (isIn(run, 'cancelled')) {
      return ending;
    }
    const isSaved = sequel?.kind !== 'trouble';
    if (retry && outcome.kind === 'trouble' && isSaved && isRetried(retry.policy, outcome, exitCode)) {
      return [...ending, ...tryAgain(run, outcome, retry)];
    }
    if (outcome.kind === 'trouble' && outcome.quota && isSaved) {
      return [...ending, ...awaitQuota(run, outcome, outcome.quota)];
    }
    return [...ending, ...(outcome.kind === 'completed' ? forgetSetbacks(run) : []), ...conclude(run, decisive)];
  },

  // One that was put off enters the same state again, which clears its time.
  woken: (run) => (wakesItself(run.status) || isIn(run, 'reserved', 'queued') ? [goOnInLine(run)] : stay),

  halted(run, { stop }) {
    if (stop.kind === 'cancelled') {
      return stay;
    }
    if (run.attempt) {
      return isIn(run, 'cancelled') ? stay : interrupt(run, stop);
    }
    // Nothing is dispatched, so a daemon that is stopping leaves the run to go on after the restart.
    if (stop.reason === 'interrupted') {
      return stay;
    }
    if (awaitsAdmission(run.status, run.isAdmitted)) {
      // It is tried again and again, and a try that fails as the last one did is no news.
      const reason = stop.reason === 'scope_changed' ? stop.reason : 'provisioning';
      const isNews = gistOf(run.status.message ?? '') !== gistOf(stop.message);
      return isNews ? [enter({ state: 'blocked', reason, message: stop.message, resolved: false })] : stay;
    }
    const isBeingClosed = isClosing(run.status) && !run.status.resolved;
    return isIn(run, 'queued', 'running') || isBeingClosed ? [stopFor(run, stop)] : stay;
  },

  asked(run, { question: message }) {
    const mayAsk = isIn(run, 'queued', 'running') || (isIn(run, 'waiting') && run.attempt);
    return mayAsk && !run.effect ? [enter({ state: 'waiting', reason: 'approval', message, resolved: false })] : 'busy';
  },

  answered(run, { approvalId, answer }) {
    if (run.status.reason !== 'approval') {
      return stay;
    }
    if (run.attempt) {
      // The agent hears the answer. Its run may wait on for a slot, but no longer for a person.
      return [{ type: 'settle_attention' }];
    }
    const message = `Nothing was published: the approval ${approvalId} ${answer === 'denied' ? 'was denied' : 'expired'}.`;
    return [answer === 'approved' ? goOn('queued') : stopFor(run, trouble('approval_denied', message))];
  },

  resumed: (run) => (isIn(run, 'waiting') && run.attempt ? [goOn('running')] : stay),

  effect_found(run, { finding, attemptEnd }) {
    if (!run.effect || isSettled(run.effect) || Boolean(run.attempt) !== Boolean(attemptEnd)) {
      return 'busy';
    }
    return [...(attemptEnd ? endAttempt(run, attemptEnd) : []), ...learn(run, { type: 'record_finding', finding })];
  },

  recovered(run, { connector, survivors }) {
    if (run.status.reason === 'restored') {
      return connector ? doubtRestored(run, connector) : stay;
    }
    if (run.attempt && !isIn(run, 'cancelled')) {
      const message = `The daemon stopped during ${describeAction(run.attempt)}, which may have done part of its work.`;
      return interrupt(run, survivors ?? trouble('interrupted', message), connector);
    }
    return isIn(run, 'running') ? [goOn('queued')] : stay;
  },

  drained(run, { connector, remark }) {
    const { status, effect } = run;
    if (status.state === 'failed' && status.reason === 'interrupted' && !status.resolved) {
      return [enter({ ...status, resolved: true })];
    }
    if (status.state !== 'cancelled' || status.resolved) {
      return stay;
    }
    const ending = endAttempt(run, { state: 'cancelled' });
    if (!effect) {
      const message = remark ? `${status.message} ${remark}` : status.message;
      return [...ending, enter({ ...status, message, resolved: true })];
    }
    const doubt = effect.state === 'dispatched' ? [lostTrackOfEffect(connector)] : [];
    return [...ending, ...doubt, cancelWith(doubt.reduce(follow, run).effect ?? effect)];
  },

  restored(run, { message, hasLostWork }) {
    if (run.status.resolved || isIn(run, 'cancelled')) {
      return stay;
    }
    const advice = { canGoOn: !hasLostWork && !run.effect };
    const block = enter({ state: 'blocked', reason: 'restored', message, resolved: false }, advice);
    return [...endAttempt(run, { state: 'interrupted', reason: 'restored' }), block];
  },

  continued(run) {
    const spent = run.effect && (run.effect.state === 'happened' ? 'published' : 'effect_spent');
    // A word in the middle of a delay only ends that delay.
    const afresh = wakesItself(run.status) ? [] : forgetSetbacks(run);
    const isOverQuota = run.status.reason === 'quota' || run.status.reason === 'agent_quota';
    const asking: Consequence[] = isOverQuota ? [{ type: 'forget_refusals' }] : [];
    return whyNotStopped(run) ?? spent ?? [...afresh, ...asking, goOnInLine(run)];
  },

  finished(run, { exception }) {
    const status = {
      state: 'succeeded_with_exception',
      reason: null,
      message: exception.reason,
      resolved: true,
    } as const;
    return whyNotStopped(run) ?? (run.isAdmitted ? [{ type: 'record_exception', exception }, enter(status)] : 'busy');
  },

  cancelled(run, { message }) {
    return isIn(run, 'cancelled') ? stay : run.status.resolved ? 'resolved' : cancel(run, null, message);
  },

  discarded(run) {
    const { resolved, reason } = run.status;
    return resolved || reason === 'discarded' ? stay : cancel(run, 'discarded', reasons.discarded.message);
  },

  // The successor would publish the same work a second time, under a new key.
  retried(run) {
    if (run.effect && run.effect.state !== 'not_happened') {
      return run.effect.state === 'happened' ? 'published' : 'effect_unsettled';
    }
    return run.status.resolved || isIn(run, 'cancelled') ? stay : cancel(run, null, 'Cancelled for a retry.');
  },
};

/** A run with a job starts as `queued`. One without starts as `reserved`: its schedule has yet to admit it. */
export function firstStatus(isAdmitted: boolean): Status {
  return { state: isAdmitted ? 'queued' : 'reserved', reason: null, message: null, resolved: false };
}

/** The run after a happening, and the writes that take it there. */
export function next(run: RunFacts, happening: Happening): { run: RunFacts; consequences: Consequence[] } | Refusal {
  const move = (moves[happening.type] as (run: RunFacts, happening: Happening) => Move)(run, happening);
  if (typeof move === 'string') {
    return move;
  }
  const consequences: Consequence[] = [];
  for (const step of move) {
    const after = follow(run, step);
    const further = step.type === 'enter' ? uponEntering(run.status, after, step.advice) : [];
    consequences.push(step, ...further);
    run = further.reduce(follow, after);
  }
  return { run, consequences };
}

/** What goes with every change of status. */
function uponEntering(left: Status, run: RunFacts, advice?: Advice): Consequence[] {
  const { status } = run;
  const hasResult = status.resolved && status.state !== 'cancelled' && status.state !== 'skipped';
  const calledFor: [boolean, Consequence][] = [
    [needsPerson(status), { type: 'raise_attention', advice }],
    [!needsPerson(status) && needsPerson(left), { type: 'settle_attention' }],
    [hasResult, { type: 'report_result' }],
    [run.isScheduled && status.resolved, { type: 'note_outcome' }],
    [run.isScheduled && status.state === 'succeeded', { type: 'hand_on_carry' }],
    [run.locks === 'held' && !keepsLocks(status), { type: 'free_locks' }],
    [run.hasPendingApproval && status.reason !== 'approval', { type: 'void_approval' }],
    [run.isScheduled && !isUnderWay(status) && !(status.state === 'waiting' && run.attempt), { type: 'tell_schedule' }],
  ];
  return calledFor.filter(([isCalledFor]) => isCalledFor).map(([, consequence]) => consequence);
}

function conclude(run: RunFacts, outcome: Outcome): Consequence[] {
  switch (outcome.kind) {
    case 'completed':
      return keepRunning(run);
    case 'not_needed':
      return [enter({ state: 'skipped', reason: 'when', message: reasons.when.message, resolved: true })];
    case 'verified':
      return [succeed(outcome.message ?? null)];
    case 'unchecked':
      return [enter({ state: 'waiting', reason: 'review', message: outcome.message, resolved: false })];
    case 'trouble':
      return [stopFor(run, outcome)];
    case 'cancelled':
      return cancel(run, null, 'Its task was cancelled.');
  }
}

/** After a failure that the step's `retry` covers. */
function tryAgain(
  run: RunFacts,
  failure: Trouble,
  { policy, now, luck, timeLeftMs, outOfTime }: RetryTerms,
): Consequence[] {
  const tried = `${failure.message} That was attempt ${run.retries + 1} of ${policy.attempts}.`;
  if (run.retries + 1 >= policy.attempts) {
    return [stopFor(run, { ...failure, message: tried })];
  }
  const delayMs = delayAfter(policy, run.retries, luck);
  if (delayMs >= timeLeftMs) {
    return [stopFor(run, { ...outOfTime, message: `${tried} ${outOfTime.message}` })];
  }
  const message = `${tried} The next follows after ${formatDuration(delayMs)}.`;
  return [
    { type: 'count_retries', retries: run.retries + 1 },
    { type: 'charge_time', milliseconds: delayMs },
    enter({ state: 'waiting', reason: 'retry', message, resolved: false, wakeAt: now + delayMs }),
  ];
}

/** The wait is not charged as running time, which is seldom long enough to last out an allowance. */
function awaitQuota(run: RunFacts, refusal: Trouble, { now, until, longestMs }: QuotaWait): Consequence[] {
  const since = Math.min(run.quotaSince ?? now, now);
  const delay = formatDuration(Math.max(0, until - now));
  if (until - since > longestMs) {
    const bound = `A wait of ${delay} would pass the ${formatDuration(longestMs)} that a step may wait in all.`;
    return [stopFor(run, { ...refusal, message: `${refusal.message} ${bound}` })];
  }
  const message = `${refusal.message} The run goes on after ${delay}.`;
  return [
    { type: 'time_quota', since },
    enter({ state: 'waiting', reason: 'quota', message, resolved: false, wakeAt: until }),
  ];
}

function forgetSetbacks({ retries, quotaSince }: RunFacts): Consequence[] {
  return [
    ...(retries === 0 ? stay : [{ type: 'count_retries', retries: 0 } as const]),
    ...(quotaSince === null ? stay : [{ type: 'time_quota', since: null } as const]),
  ];
}

/**
 * `on_failure` closes a definite failure or a spent limit, whose result is saved, and `on_interrupt` an interruption.
 * Any other block leaves a doubt that only a person can settle.
 */
function stopFor(run: RunFacts, { reason, message, extension }: Trouble): Consequence {
  if (run.closesInterruptions && reason === 'interrupted') {
    return enter({ state: 'failed', reason, message, resolved: false });
  }
  if (run.closesFailures && run.hasResult && (isFailure(reason) || reason === 'limit')) {
    return enter({ state: 'failed', reason, message, resolved: true });
  }
  return isFailure(reason)
    ? enter({ state: 'failed', reason, message, resolved: false }, { extension })
    : enter({ state: 'blocked', reason, message, resolved: false }, { extension });
}

/** Ends an attempt of which nobody knows how far it got. */
function interrupt(run: RunFacts, cause: Trouble, connector?: ConnectorFacts): Consequence[] {
  const ending = endAttempt(run, { state: 'interrupted', reason: 'interrupted' });
  return [...ending, ...(run.effect ? learn(run, lostTrackOfEffect(connector)) : [stopFor(run, cause)])];
}

/** The history that a restore dropped may have gone on to publish. */
function doubtRestored(run: RunFacts, connector: ConnectorFacts): Consequence[] {
  if (run.effect && isSettled(run.effect)) {
    return stay;
  }
  const opening: Consequence[] = run.effect ? [] : [{ type: 'open_effect', connector: connector.name }];
  const detail = 'The ledger was restored from a backup, and the run may have published since that was made.';
  return [...opening, ...learn(opening.reduce(follow, run), lostTrackOfEffect(connector, detail))];
}

function lostTrackOfEffect(
  connector?: ConnectorFacts,
  detail = 'The daemon stopped while the connector ran.',
): Consequence {
  return { type: 'record_finding', finding: { state: 'unknown', looking_up: connector?.hasLookup ?? false, detail } };
}

/** Records a finding about the run's effect, and moves the run to match. */
function learn(run: RunFacts, finding: Consequence): Consequence[] {
  const { effect } = follow(run, finding);
  // A cancellation with any other reason is still being drained, which ends by looking at the effect.
  if (!effect || (isIn(run, 'cancelled') && run.status.reason !== 'outcome_unknown')) {
    return [finding];
  }
  if (isIn(run, 'cancelled')) {
    return [finding, cancelWith(effect)];
  }
  const reason = effect.state === 'not_happened' ? 'not_published' : 'outcome_unknown';
  const message = describeEffect(effect);
  return [finding, effect.state === 'happened' ? succeed(message) : stopFor(run, trouble(reason, message))];
}

/** The runner then ends its processes and resolves it, after a restart if need be. */
function cancel(run: RunFacts, reason: 'discarded' | null, message: string): Consequence[] {
  const { status } = run;
  const isMereDoubt = status.reason === 'restored' || status.reason === 'outcome_unknown';
  const failure = (status.state === 'failed' || status.state === 'blocked') && !isMereDoubt && status;
  return [
    { type: 'cancel_task' },
    ...(failure
      ? [{ type: 'record_failure', failure: { reason: failure.reason, message: failure.message } } as const]
      : []),
    enter({ state: 'cancelled', reason, message, resolved: false }),
  ];
}

/** A cancellation undoes nothing, and stays unresolved for as long as its effect is unknown. */
function cancelWith(effect: EffectFacts): Consequence {
  const resolved = isSettled(effect);
  const message = `Cancelled. ${describeEffect(effect)}`;
  return enter({ state: 'cancelled', reason: resolved ? null : 'outcome_unknown', message, resolved });
}

/** For an operator's word, which only a run that has stopped takes. */
function whyNotStopped(run: RunFacts): Refusal | undefined {
  if (run.status.resolved) {
    return 'resolved';
  }
  if (run.effect && !isSettled(run.effect)) {
    return 'effect_unsettled';
  }
  return run.attempt || isClosing(run.status) || !isIn(run, 'failed', 'blocked', 'waiting') ? 'busy' : undefined;
}

function attemptEndOf(outcome: Outcome): AttemptEnd {
  if (outcome.kind !== 'trouble') {
    return { state: outcome.kind === 'cancelled' ? 'cancelled' : 'completed' };
  }
  const { reason } = outcome;
  return { state: isTrouble(outcome, 'interrupted') ? 'interrupted' : 'failed', reason };
}

function endAttempt({ attempt }: RunFacts, end: AttemptEnd): Consequence[] {
  return attempt ? [{ type: 'end_attempt', attemptId: attempt.id, end }] : [];
}

function keepRunning(run: RunFacts): Consequence[] {
  return isIn(run, 'running') ? stay : [goOn('running')];
}

function goOn(state: 'reserved' | 'queued' | 'running'): Consequence {
  return enter({ state, reason: null, message: null, resolved: false });
}

function goOnInLine({ isAdmitted }: RunFacts): Consequence {
  return goOn(isAdmitted ? 'queued' : 'reserved');
}

function succeed(message: string | null): Consequence {
  return enter({ state: 'succeeded', reason: null, message, resolved: true });
}

function enter(status: Status, advice?: Advice): Consequence {
  return { type: 'enter', status, advice };
}

function isIn({ status }: RunFacts, ...states: Status['state'][]): boolean {
  return states.includes(status.state);
}
