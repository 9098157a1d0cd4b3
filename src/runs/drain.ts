import { setTimeout as delay } from 'node:timers/promises';
import { crashPoint } from '../base/crash-points.js';
import { SalError } from '../base/errors.js';
import type { Core } from '../core/core.js';
import type { Claim } from './claim/claim.js';
import { connectorFacts } from './connector-facts.js';
import { effectOf } from './effects.js';
import { endLeftovers } from './leftovers.js';
import { apply } from './life/apply.js';
import { survivorsOf, trouble } from './life/outcomes.js';
import type { RunRoot } from './root/run-root.js';
import { freezeAsItStands, keepLastOutputs } from './root/stopped-root.js';

const sweepAgainMs = 10_000;

/** Carries out a committed cancellation: ends the processes, saves what was done so far, and resolves it. */
export async function drainCancelled(core: Core, claim: Omit<Claim, 'slot'>): Promise<void> {
  const { occurrence, signal } = claim;
  while ((await endLeftovers(core, occurrence.id)).length > 0) {
    await delay(sweepAgainMs, undefined, { signal });
  }
  const { root, remark } = await saveWork(core, claim);
  crashPoint('cancel-undrained');
  await core.ledger.write(() => {
    root?.record();
    apply(core, occurrence.id, { type: 'drained', connector: connectorFacts(core, occurrence), remark });
  });
}

/** The same for an interrupted run that its schedule closes. What can't be ended or saved is left to a person. */
export async function drainInterrupted(core: Core, claim: Omit<Claim, 'slot'>): Promise<void> {
  const { id } = claim.occurrence;
  const alive = await endLeftovers(core, id);
  if (alive.length > 0) {
    await core.ledger.write(() => apply(core, id, { type: 'halted', stop: survivorsOf(alive) }));
    return;
  }
  const { root, remark } = await saveWork(core, claim);
  const stop = remark && trouble('result_unsaved', `${claim.occurrence.message} ${remark}`);
  crashPoint('interruption-undrained');
  await core.ledger.write(() => {
    root?.record();
    apply(core, id, stop ? { type: 'halted', stop } : { type: 'drained' });
  });
}

async function saveWork(
  core: Core,
  { occurrence, discarded }: Omit<Claim, 'slot'>,
): Promise<{ root?: RunRoot; remark?: string }> {
  // What was given to a connector stays the result, whatever has happened to the root since.
  if (discarded.aborted || effectOf(core, occurrence.id)) {
    return {};
  }
  try {
    await keepLastOutputs(core, occurrence, discarded);
    return { root: await freezeAsItStands(core, occurrence, discarded) };
  } catch (error) {
    core.readiness.require();
    return discarded.aborted ? {} : { remark: SalError.from(error).message };
  }
}
