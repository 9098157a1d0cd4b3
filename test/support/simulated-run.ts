import { firstStatus, next } from '../../dist/runs/life/machine.js';
import { reasons, remediesFor } from '../../dist/runs/life/reasons.js';

const endStates = ['failed', 'succeeded', 'succeeded_with_exception', 'skipped', 'cancelled'];

/** What each suggested command tells the machine. The others only read, or act on a schedule. */
const wordsOfCommands = [
  [/^sal continue /, { type: 'continued' }],
  [/^sal retry /, { type: 'retried' }],
  [/^sal cancel /, { type: 'cancelled', message: 'Cancelled.' }],
  [/^sal accept /, { type: 'finished', exception: { reason: 'reviewed', missing: [] } }],
  [/^sal approvals approve /, { type: 'answered', approvalId: 'apr', answer: 'approved' }],
  [/^sal effects resolve /, { type: 'effect_found', finding: { state: 'happened', settled_by: 'operator' } }],
];

function hold(isTrue, invariant) {
  if (!isTrue) {
    throw new Error(invariant);
  }
}

/**
 * One run and the rows around it, moved by the real machine. It keeps its own account of each consequence, as the
 * ledger would, and checks the invariants at every commit.
 */
export class SimulatedRun {
  history = [];
  attemptsOpened = 0;
  effectsOpened = 0;
  results = 0;
  hasOpenItem = false;
  isTaskCancelled = false;
  wasScheduleTold = false;
  /** An attempt was cut short, and no operator has had a word since. */
  isInDoubt = false;
  holdsLocks = false;

  constructor({ isScheduled = false, connector, ...policies }) {
    this.connector = connector;
    this.facts = {
      status: firstStatus(!isScheduled),
      isAdmitted: !isScheduled,
      isScheduled,
      closesFailures: false,
      closesInterruptions: false,
      locks: 'none',
      retries: 0,
      quotaSince: null,
      hasResult: false,
      hasPendingApproval: false,
      attempt: null,
      effect: null,
      ...policies,
    };
  }

  get status() {
    return this.facts.status;
  }

  /** Commits a happening, with the rows that its reporter writes beside it. Returns whether it was legal. */
  tell(happening, rows = {}) {
    const before = { ...this.facts, ...rows };
    const move = next(before, happening);
    if (typeof move === 'string') {
      return false;
    }
    this.history.push(happening);
    hold(!before.status.resolved || move.consequences.length === 0, 'a resolved run never changes');
    this.isInDoubt &&= happening.type !== 'continued';
    let { attempt } = before;
    for (const consequence of move.consequences) {
      attempt = this.#account(consequence, attempt, before);
    }
    this.facts = move.run;
    hold(attempt?.id === this.facts.attempt?.id, 'the facts follow the consequences');
    this.#checkStatus();
    this.#checkMove(before, happening);
    return true;
  }

  /** The daemon dies and the next one recovers. */
  crash() {
    const { state, reason, resolved } = this.status;
    if (!resolved && (state === 'running' || state === 'waiting' || reason === 'restored')) {
      this.tell({ type: 'recovered', connector: this.connector });
    }
    hold(this.status.state !== 'running', 'nothing is running after recovery');
    hold(!this.facts.attempt || this.status.state === 'cancelled', 'recovery settles every attempt');
  }

  /** Every command that the inbox suggests must be a move that the run takes. */
  checkRemedies() {
    const { state, reason } = this.status;
    const task_id = this.facts.isAdmitted ? 'tsk' : null;
    const subject = { id: 'occ', task_id, definition_id: 'def', approval_id: 'apr', ...this.advice };
    for (const command of [...remediesFor(reason, subject), ...(state === 'cancelled' ? [] : ['sal cancel occ'])]) {
      const word = wordsOfCommands.find(([pattern]) => pattern.test(command))?.[1];
      hold(!word || typeof next(this.facts, word) !== 'string', `\`${command}\` is refused`);
    }
  }

  #account(consequence, attempt, before) {
    switch (consequence.type) {
      case 'open_attempt':
        hold(!attempt, 'one attempt at a time');
        hold(!this.isInDoubt, 'only an operator continues after an interruption');
        hold(before.isAdmitted && !this.isTaskCancelled, 'no attempt without a grant');
        hold(!before.effect, 'nothing runs after the connector');
        hold(before.locks === 'none' || this.holdsLocks, 'no attempt without its locks');
        this.attemptsOpened++;
        return consequence.attempt;
      case 'end_attempt':
        hold(attempt?.id === consequence.attemptId, 'an attempt is settled once');
        this.isInDoubt ||= consequence.end.state === 'interrupted';
        return null;
      case 'open_effect':
        hold(++this.effectsOpened === 1, 'a connector is called once');
        break;
      case 'record_finding':
        hold(!['happened', 'not_happened'].includes(before.effect?.state), 'an effect is settled once');
        break;
      case 'raise_attention':
        this.advice = consequence.advice;
        this.hasOpenItem = true;
        break;
      case 'settle_attention':
        this.hasOpenItem = false;
        break;
      case 'report_result':
        hold(++this.results === 1, 'a result is reported once');
        break;
      case 'take_locks':
      case 'free_locks':
        hold(this.holdsLocks === (consequence.type === 'free_locks'), 'locks are taken and freed in turn');
        this.holdsLocks = !this.holdsLocks;
        break;
      case 'cancel_task':
        this.isTaskCancelled = true;
        break;
      case 'tell_schedule':
        this.wasScheduleTold = true;
        break;
      case 'enter':
        this.wasScheduleTold = false;
    }
    return attempt;
  }

  #checkStatus() {
    const { status, attempt, effect, hasPendingApproval, isScheduled } = this.facts;
    const { state, reason, resolved } = status;
    const isClosing = state === 'failed' && reason === 'interrupted';
    const isBorrowed =
      (state === 'failed' && resolved) || isClosing || (state === 'cancelled' && reason === 'outcome_unknown');
    hold(reason === null || isBorrowed || reasons[reason].state === state, 'a reason belongs to its state');
    hold(reason !== null || !['failed', 'blocked', 'waiting'].includes(state), 'a stopped run has a reason');
    hold(!attempt || ['running', 'waiting', 'cancelled'].includes(state), 'a stopped run has no attempt');
    hold(!hasPendingApproval || reason === 'approval', 'an approval is pending only while its run waits for it');
    hold(this.isTaskCancelled === (state === 'cancelled'), 'a run and its task are cancelled together');
    hold(!attempt || this.facts.locks === 'none' || this.holdsLocks, 'locks outlast the processes');
    if (resolved) {
      hold(!this.holdsLocks, 'a resolved run holds no lock');
      hold(endStates.includes(state) && !attempt, 'a resolved run has ended');
      hold(!effect || ['happened', 'not_happened'].includes(effect.state), 'a resolved run has no effect in doubt');
      hold(!this.hasOpenItem, 'a resolved run asks for nobody');
      hold(this.wasScheduleTold === isScheduled, 'a schedule hears of the end of its run');
      hold(this.results === Number(!['cancelled', 'skipped'].includes(state)), 'a result is reported');
    } else if (isClosing || reason === 'retry' || reason === 'quota') {
      hold(!this.hasOpenItem, 'a wait for a time, or a policy at work, asks for nobody');
    } else if (['failed', 'blocked'].includes(state) || ['review', 'outcome_unknown'].includes(reason)) {
      hold(this.hasOpenItem, 'a run that needs a person is in the inbox');
      hold(!this.holdsLocks || ['review', 'processes_survive'].includes(reason), 'a stuck run frees its locks');
    } else if (state !== 'waiting') {
      hold(!this.hasOpenItem, 'a run that goes on by itself is not in the inbox');
    }
  }

  #checkMove(before, { type, outcome, sequel, retry }) {
    const { status, effect, hasResult, closesFailures, closesInterruptions, retries } = this.facts;
    hold(before.status.state !== 'cancelled' || status.state === 'cancelled', 'a cancellation is final');
    if (status.state === 'succeeded' && !before.status.resolved) {
      const isVerified = type === 'attempt_ended' && [outcome.kind, sequel?.kind].includes('verified');
      hold(isVerified || effect?.state === 'happened', 'only evidence or a connector makes a success');
    }
    if (status.state === 'failed' && status.resolved && !before.status.resolved) {
      const isAllowed =
        status.reason === 'interrupted' ? closesInterruptions && type === 'drained' : closesFailures && hasResult;
      hold(isAllowed, 'a failure is closed only by policy, and with its result saved');
    }
    if (status.reason === 'quota' && before.status.reason !== 'quota') {
      hold(outcome?.quota, 'only a run that has chosen to waits for a quota');
      hold(status.wakeAt - this.facts.quotaSince <= outcome.quota.longestMs, 'waits for a quota are bounded');
    }
    if (status.reason === 'retry' && before.status.reason !== 'retry') {
      hold(['step_failed', 'timeout', 'check_failed'].includes(outcome?.reason), 'only a known failure is retried');
      hold(retries < retry.policy.attempts, 'retries are bounded');
    }
  }
}
