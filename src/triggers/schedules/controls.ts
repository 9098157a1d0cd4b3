import { SalError } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import type { Call } from '../../core/handlers.js';
import { requireUnchangedScope } from '../../drafts/binding.js';
import type { Occurrence } from '../../protocol/records.js';
import { alreadyResolved, getOccurrence, type Transition, transition } from '../../runs/store.js';
import { getDefinition, templateOf } from './definitions.js';
import { reservationOf } from './reservations.js';

/** Inside a write: what `continue` does for an occurrence that has no task yet. It is provisioned again at once. */
export function continueReservation(core: Core, call: Call, occurrenceId: string): void {
  const occurrence = getOccurrence(core, occurrenceId);
  const { id, state, session_id, definition_id, resolved_at } = occurrence;
  call.control(session_id);
  if (resolved_at !== null) {
    throw alreadyResolved(occurrence);
  }
  if (state !== 'blocked' || occurrence.job_id !== null || definition_id === null) {
    throw new SalError('conflict', `${id} is still ${state}.`, `See \`sal logs ${id} -f\`.`);
  }
  const { binding } = templateOf(getDefinition(core, definition_id));
  requireUnchangedScope(core, binding, binding.plan);
  transition(core, id, { state: 'reserved' });
}

/**
 * Resolves a definite failure or a spent limit, where the template asks for that or the run is only a test.
 * Any other block leaves something unknown, and waits for a person. Call it only once the result is saved.
 */
export function closeIfAsked(core: Core, { id, definition_id }: Occurrence, end: Transition): Transition {
  const isDefinite = end.state === 'failed' || (end.state === 'blocked' && end.reason === 'limit');
  if (definition_id === null || !isDefinite) {
    return end;
  }
  const isAsked = getDefinition(core, definition_id).template?.on_failure === 'close' || reservationOf(core, id).isTest;
  return isAsked ? { ...end, state: 'failed', resolved: true } : end;
}
