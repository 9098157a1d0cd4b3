import type { Core } from '../../core/core.js';
import { stored } from '../../core/stored-json.js';
import { getJobRow } from '../../drafts/jobs.js';
import type { Connector, Effect } from '../../protocol/effects.js';
import type { Occurrence } from '../../protocol/records.js';
import { describeState, dispatchEffect, effectOf, type Finding, recordFinding } from '../../runs/effects.js';
import { getOccurrence, isAdmitted, type Transition, transition } from '../../runs/store.js';
import { closeIfAsked } from '../../triggers/schedules/controls.js';

export function connectorOf(core: Core, occurrence: Occurrence) {
  return isAdmitted(occurrence) ? stored.binding(getJobRow(core, occurrence.job_id).binding)?.connector : undefined;
}

export function hasLookup(connector?: Connector): boolean {
  return (connector?.lookup ?? connector?.builtin) !== undefined;
}

export function unknownOutcome(connector: Connector | undefined, detail: string): Finding {
  return { state: 'unknown', looking_up: hasLookup(connector), detail };
}

/** Inside a write: records what was found out about an effect, and moves its occurrence to match. */
export function concludeEffect(core: Core, effectId: string, finding: Finding): Effect {
  const effect = recordFinding(core, effectId, finding);
  const occurrence = getOccurrence(core, effect.occurrence_id);
  const { id, state, reason } = occurrence;
  if (state !== 'cancelled') {
    transition(core, id, closeIfAsked(core, occurrence, outcomeOf(effect)));
  } else if (reason === 'outcome_unknown') {
    // Any other reason means that the cancellation is still being carried out, which ends by looking at the effect.
    transition(core, id, cancellationWith(effect));
  }
  return effect;
}

/** Inside a write, once the processes are dead. Returns false if the occurrence had not reached its connector. */
export function recoverEffect(core: Core, occurrence: Occurrence): boolean {
  const effect = effectOf(core, occurrence.id);
  if (effect?.state === 'dispatched') {
    const detail = 'The daemon stopped while the connector ran.';
    concludeEffect(core, effect.id, unknownOutcome(connectorOf(core, occurrence), detail));
  }
  return effect !== undefined;
}

/** Inside a write. The history that a restore dropped may have gone on to publish. */
export function doubtRestored(core: Core, occurrence: Occurrence): void {
  const connector = connectorOf(core, occurrence);
  const effect = connector && (effectOf(core, occurrence.id) ?? dispatchEffect(core, occurrence.id, connector.name));
  if (effect?.settled_at === null) {
    const detail = 'The ledger was restored from a backup, and the run may have published since that was made.';
    concludeEffect(core, effect.id, unknownOutcome(connector, detail));
  }
}

/** A cancellation undoes nothing, and stays unresolved for as long as its effect is unknown. */
export function cancellationWith(effect: Effect): Transition {
  const message = `Cancelled. ${describeEffect(effect)}`;
  return effect.settled_at === null
    ? { state: 'cancelled', reason: 'outcome_unknown', message, remedies: waysToSettle(effect) }
    : { state: 'cancelled', message, resolved: true };
}

function outcomeOf(effect: Effect): Transition {
  const { state, occurrence_id: id } = effect;
  const message = describeEffect(effect);
  if (state === 'happened') {
    return { state: 'succeeded', message, resolved: true };
  }
  if (state === 'not_happened') {
    return { state: 'failed', reason: 'not_published', message, remedies: [`sal logs ${id}`, `sal retry ${id}`] };
  }
  return { state: 'blocked', reason: 'outcome_unknown', message, remedies: waysToSettle(effect) };
}

function describeEffect({ connector, state, detail, settled_by }: Effect): string {
  if (state === 'happened' && settled_by === 'connector') {
    return `Published with the connector "${connector}"${detail ? ` (${detail})` : ''}.`;
  }
  return `The effect of the connector "${connector}" ${describeState(state)}. ${detail ?? ''}`.trim();
}

function waysToSettle({ id, occurrence_id }: Effect): string[] {
  const answers = ['--happened', '--not-happened'].map((answer) => `sal effects resolve ${id} ${answer}`);
  return [`sal logs ${occurrence_id}`, ...answers];
}
