import { setTimeout as delay } from 'node:timers/promises';
import { crashPoint } from '../base/crash-points.js';
import { SalError } from '../base/errors.js';
import type { Core } from '../core/core.js';
import { cancellationWith, recoverEffect } from '../execute/connectors/outcome.js';
import type { Occurrence } from '../protocol/records.js';
import { attemptsOf, endAttempt } from './attempts.js';
import { effectOf } from './effects.js';
import { endLeftovers, freezeAsItStands } from './leftovers.js';
import { getOccurrence, transition } from './store.js';

const sweepAgainMs = 10_000;

/** Carries out a committed cancellation: ends the processes, saves what was done so far, and resolves it. */
export async function drainCancelled(core: Core, occurrence: Occurrence, signal: AbortSignal): Promise<void> {
  if (occurrence.reason === 'outcome_unknown') {
    // It was drained before, and now waits for its effect to be settled.
    return;
  }
  while ((await endLeftovers(core, occurrence.id)).length > 0) {
    await delay(sweepAgainMs, undefined, { signal });
  }
  let { message } = occurrence;
  // What was given to a connector stays the result, whatever has happened to the root since.
  const saving =
    occurrence.reason === 'discarded' || effectOf(core, occurrence.id) ? undefined : freezeAsItStands(core, occurrence);
  const root = await saving?.catch((error) => {
    core.readiness.require();
    message = `${message} ${SalError.from(error).message}`;
    return undefined;
  });
  crashPoint('cancel-undrained');
  await core.ledger.write(() => {
    if (getOccurrence(core, occurrence.id).resolved_at !== null) {
      return;
    }
    for (const { id } of attemptsOf(core, occurrence.id).filter(({ state }) => state === 'dispatched')) {
      endAttempt(core, occurrence, id, { state: 'cancelled' });
    }
    root?.record();
    recoverEffect(core, occurrence);
    const effect = effectOf(core, occurrence.id);
    const plain = { state: 'cancelled', reason: occurrence.reason, message, resolved: true } as const;
    transition(core, occurrence.id, effect ? cancellationWith(effect) : plain);
  });
}
