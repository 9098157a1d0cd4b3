import { crashPoint } from '../base/crash-points.js';
import { messageOf } from '../base/errors.js';
import { recordEvent } from '../core/events.js';
import { reportFailure } from '../core/report.js';
import { type AttemptEnd, attemptsOf, dispatchAttempt, endAttempt } from '../runs/attempts.js';
import { Halt } from '../runs/halt.js';
import { nextAction, shortfalls, spentLimit } from '../runs/progression.js';
import { recordReceipt } from '../runs/receipts.js';
import { getOccurrence, transition } from '../runs/store.js';
import { closeIfAsked } from '../triggers/schedules/controls.js';
import { requireWorkingExecutor } from './commands.js';
import { isReadyToPublish, mustPublish, publish } from './connectors/publish.js';
import { LiveAttempt } from './live-attempt.js';
import { perform } from './perform.js';
import { awaitReview, idleSuccess, needsReview } from './review.js';
import type { Run } from './run.js';

/** Takes a queued occurrence as far as it goes. Once `mayGrant` is false, it stops between two attempts. */
export async function drive(run: Run, mayGrant: () => boolean): Promise<void> {
  const { ledger } = run.core;
  try {
    await run.root.prepare((progress) => run.core.signals.emit('progress', run.occurrence.id, progress));
    await requireWorkingExecutor(run);
    for (let goesOn = true; goesOn && mayGrant(); ) {
      if (isReadyToPublish(run)) {
        return await publish(run);
      }
      const granted = await ledger.write(() => grant(run));
      crashPoint('attempt-dispatched');
      goesOn = await carryOut(new LiveAttempt(run, granted.id, granted.action));
    }
  } catch (error) {
    const halt = asHalt(run, error);
    if (halt.transition.reason === 'limit' && run.occurrence.definition_id) {
      // Its schedule may close it, for which the result must be saved.
      await haltOf(run, run.root.freeze());
    }
    // Nothing is dispatched here, so a daemon that is stopping leaves the occurrence to resume by itself.
    if (halt.transition.reason !== 'interrupted') {
      await ledger.write(() => stop(run, halt));
    }
  } finally {
    run.log.close();
  }
}

/** Commits the intent before anything starts. */
function grant(run: Run) {
  const { core, occurrence } = run;
  run.requireGrant();
  const action = nextAction(run.plan, attemptsOf(core, occurrence.id));
  const spent = spentLimit(action, run.allowance());
  if (spent) {
    throw Halt.atLimit(occurrence.id, spent);
  }
  if (action.kind !== 'verify') {
    run.root.willChange();
  }
  run.root.record();
  if (getOccurrence(core, occurrence.id).state !== 'running') {
    transition(core, occurrence.id, { state: 'running' });
  }
  const step_key = action.kind === 'step' ? action.step.key : null;
  return { action, id: dispatchAttempt(core, occurrence, { kind: action.kind, step_key, log_offset: run.log.end }) };
}

/** Performs and settles an attempt. Returns whether the run goes on. */
async function carryOut(attempt: LiveAttempt): Promise<boolean> {
  const { run } = attempt;
  const attemptHalt = await haltOf(run, perform(attempt));
  attempt.stopClock();
  run.log.flush();
  const rootHalt = await haltOf(run, settleRoot(attempt, attemptHalt));
  crashPoint('attempt-unsettled');
  return run.core.ledger.write(() => {
    attempt.record();
    for (const receipt of attempt.receipts) {
      recordReceipt(run.core, run.occurrence, receipt);
    }
    const verdict = attemptHalt || rootHalt ? undefined : judge(attempt);
    const ownHalt = attemptHalt ?? (attempt.action.kind === 'verify' ? verdict : undefined);
    endAttempt(run.core, run.occurrence, attempt.id, { ...attemptEnd(ownHalt), exit_code: attempt.exitCode });
    const halt = attemptHalt ?? rootHalt ?? verdict;
    stop(run, halt);
    return !halt;
  });
}

/** A result is saved before any outcome is recorded, and before acceptance. */
async function settleRoot({ run, action }: LiveAttempt, halt?: Halt): Promise<void> {
  if (['interrupted', 'processes_survive'].includes(halt?.transition.reason ?? '')) {
    return;
  }
  if (halt && getOccurrence(run.core, run.occurrence.id).reason === 'discarded') {
    return;
  }
  const isLast = action.kind === 'verify' || (action.kind === 'step' && action.step === run.plan.steps.at(-1));
  // An agent's step may have been opened again, with no step left to follow it.
  const mayBeLast = isLast || (action.kind === 'step' && action.step.instruction !== undefined);
  await (halt || mayBeLast ? run.root.freeze() : run.root.settle());
}

/** The verdict, if this attempt brought the last of the evidence. */
function judge({ run, id, action, receipts }: LiveAttempt): Halt | undefined {
  const attempts = attemptsOf(run.core, run.occurrence.id).map((attempt) =>
    attempt.id === id ? { ...attempt, state: 'completed' as const } : attempt,
  );
  const isAllIn = nextAction(run.plan, attempts).kind === 'verify' && run.plan.acceptance.length === 0;
  if (action.kind !== 'verify' && !isAllIn) {
    return undefined;
  }
  const fresh = receipts.map((receipt) => ({ ...receipt, voided_at: null }));
  const missing = shortfalls(run.plan, { attempts, result: run.root.result, receipts: fresh });
  if (missing.length > 0) {
    return Halt.verdict(missing);
  }
  if (mustPublish(run)) {
    // Success is for the connector to confirm.
    return undefined;
  }
  return needsReview(run.plan) ? awaitReview(run) : (idleSuccess(run) ?? Halt.verdict([]));
}

function attemptEnd(halt?: Halt): AttemptEnd {
  const { state = 'succeeded', reason } = halt?.transition ?? {};
  if (state === 'succeeded' || state === 'skipped' || state === 'waiting') {
    return { state: 'completed' };
  }
  return { state: state === 'cancelled' ? state : reason === 'interrupted' ? reason : 'failed', reason };
}

/** A cancellation that has committed wins over whatever the run came to. */
function stop(run: Run, halt?: Halt): void {
  run.root.record();
  if (run.log.failure) {
    const subject = { task_id: run.occurrence.task_id, occurrence_id: run.occurrence.id };
    recordEvent(run.core, 'log.incomplete', subject, { cause: run.log.failure });
  }
  if (halt && !run.isCancelled) {
    const { message } = halt.transition;
    const end = { ...halt.transition, message: message && run.secrets.mask(message) };
    transition(run.core, run.occurrence.id, run.root.result ? closeIfAsked(run.core, run.occurrence, end) : end);
  }
}

function haltOf(run: Run, work: Promise<unknown>): Promise<Halt | undefined> {
  return work.then(
    () => undefined,
    (error) => asHalt(run, error),
  );
}

function asHalt({ core, occurrence }: Run, error: unknown): Halt {
  if (error instanceof Halt) {
    return error;
  }
  reportFailure(`Running ${occurrence.id}`, error);
  return Halt.blocked(core.readiness.ready ? 'internal_error' : 'interrupted', messageOf(error));
}
