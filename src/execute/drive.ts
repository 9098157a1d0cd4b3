import { crashPoint } from '../base/crash-points.js';
import { newId } from '../base/ids.js';
import { formatDuration } from '../base/quantities.js';
import { recordRunEvent } from '../core/events.js';
import { runtimeSpent, spentLimit } from '../runs/allowance.js';
import { attemptsOf } from '../runs/attempts.js';
import { Halt, orStop } from '../runs/halt.js';
import { apply } from '../runs/life/apply.js';
import { describeAction } from '../runs/life/messages.js';
import { atLimit, completed, isCutOff, isTrouble, type Outcome, type Stop } from '../runs/life/outcomes.js';
import type { RetryTerms } from '../runs/life/retries.js';
import { wakesItself } from '../runs/life/states.js';
import { nextAction } from '../runs/progression.js';
import { recordReceipt } from '../runs/receipts.js';
import { isReadyToPublish, publish } from './connectors/publish.js';
import { requireWorkingExecutor } from './launch.js';
import { LiveAttempt } from './live-attempt.js';
import { perform } from './perform.js';
import type { Run } from './run.js';
import { judge } from './verdict.js';

/** Takes a queued run as far as it goes. Once `mayGrant` is false, it stops between two attempts. */
export async function drive(run: Run, mayGrant: () => boolean): Promise<void> {
  try {
    const stop = await orStop(run.core, run.occurrence.id, makeAttempts(run, mayGrant));
    if (stop) {
      await reportStop(run, stop);
    }
  } finally {
    run.log.close();
  }
}

async function makeAttempts(run: Run, mayGrant: () => boolean): Promise<undefined> {
  await run.root.prepare(run.signal);
  await requireWorkingExecutor(run, run.root.path);
  for (let goesOn = true; goesOn && mayGrant(); ) {
    if (isReadyToPublish(run)) {
      await publish(run);
      return;
    }
    const { id, action } = await run.core.ledger.write(() => grant(run));
    crashPoint('attempt-dispatched');
    goesOn = await carryOut(new LiveAttempt(run, id, action));
  }
}

/** Commits the intent before anything starts. */
function grant(run: Run) {
  const { core, occurrence } = run;
  run.requireGrant();
  const action = nextAction(run.plan, attemptsOf(core, occurrence.id));
  const spent = spentLimit(action, run.allowance());
  if (spent) {
    throw new Halt(atLimit(spent));
  }
  if (action.kind !== 'verify') {
    run.root.willChange();
  }
  run.root.record();
  const step_key = action.kind === 'step' ? action.step.key : null;
  const attempt = { id: newId('att'), kind: action.kind, step_key, log_offset: run.log.end };
  apply(core, occurrence.id, { type: 'dispatched', attempt });
  return { id: attempt.id, action };
}

/** Performs and settles an attempt. Returns whether the run goes on. */
async function carryOut(attempt: LiveAttempt): Promise<boolean> {
  const { run } = attempt;
  const { core, occurrence } = run;
  // The raw log marks no attempts, so it names them.
  run.log.raw?.append(`[sal] ${describeAction({ kind: attempt.action.kind, step_key: attempt.stepKey })}\n`);
  const performed = await orStop(core, occurrence.id, perform(attempt));
  attempt.stopClock();
  const outcome = await orStop(core, occurrence.id, attempt.resources.end(performed));
  run.log.flush();
  const saved = await orStop(core, occurrence.id, saveRoot(attempt, outcome));
  crashPoint('attempt-unsettled');
  const status = await core.ledger.write(() => {
    attempt.record();
    for (const receipt of attempt.receipts) {
      recordReceipt(core, occurrence, receipt);
    }
    recordRootAndLog(run);
    const sequel = outcome.kind === 'completed' && saved.kind === 'completed' ? judge(attempt) : saved;
    const outcomes = { outcome: masked(run, outcome), sequel: masked(run, sequel) };
    const { exitCode } = attempt;
    return apply(core, occurrence.id, { type: 'attempt_ended', ...outcomes, exitCode, retry: retryTerms(attempt) });
  });
  if (wakesItself(status)) {
    run.log.append(`[sal] ${status.message}\n`);
    run.log.flush();
  }
  return status.state === 'running';
}

function retryTerms({ run, action, hasLostResult }: LiveAttempt): RetryTerms | undefined {
  const policy = action.kind === 'step' ? action.step.retry : undefined;
  if (!policy || hasLostResult) {
    return undefined;
  }
  const { limits, charges } = run.allowance();
  const message = `The wait for the next would use up the task's ${formatDuration(limits.runtime_ms)} of running time.`;
  const timeLeftMs = limits.runtime_ms - (charges.runtime_ms ?? 0);
  const outOfTime = atLimit({ ...runtimeSpent(limits), message });
  return { policy, now: run.core.clock.now(), luck: Math.random(), timeLeftMs, outOfTime };
}

/** A result is saved before any outcome is recorded, and before acceptance. A cancelled run's is saved by its drain. */
async function saveRoot({ run, action }: LiveAttempt, outcome: Outcome): Promise<Outcome> {
  if (isCutOff(outcome)) {
    return completed;
  }
  const isLast = action.kind === 'verify' || (action.kind === 'step' && action.step === run.plan.steps.at(-1));
  // An agent's step may have been opened again, with no step left to follow it.
  const mayBeLast = isLast || (action.kind === 'step' && action.step.instruction !== undefined);
  if (outcome.kind === 'completed' && !mayBeLast) {
    await run.root.settle();
    return completed;
  }
  await run.root.keepOutputs();
  await run.root.freeze();
  if (outcome.kind === 'completed' && (action.kind === 'verify' || run.plan.acceptance.length === 0)) {
    await run.root.keepCarried();
  }
  return completed;
}

/** For what stopped the run outside any attempt. */
async function reportStop(run: Run, stop: Stop): Promise<void> {
  const { core, occurrence } = run;
  if (isTrouble(stop, 'limit') && occurrence.definition_id) {
    // Its schedule may close it, for which the result must be saved.
    await orStop(core, occurrence.id, run.root.keepOutputs());
    await orStop(core, occurrence.id, run.root.freeze());
  }
  await core.ledger.write(() => {
    recordRootAndLog(run);
    apply(core, occurrence.id, { type: 'halted', stop: masked(run, stop) });
  });
}

function recordRootAndLog({ core, occurrence, root, log }: Run): void {
  root.record();
  if (log.failure) {
    recordRunEvent(core, 'log.incomplete', occurrence, { cause: log.failure });
  }
}

function masked<Kind extends Outcome>({ secrets }: Run, outcome: Kind): Kind {
  return outcome.kind === 'trouble' ? { ...outcome, message: secrets.mask(outcome.message) } : outcome;
}
