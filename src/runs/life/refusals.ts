import { SalError } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import type { Occurrence } from '../../protocol/records.js';
import { getEffect } from '../effects.js';
import { alreadyResolved } from '../store.js';
import type { Refusal } from './happenings.js';
import { describeState } from './messages.js';

export function refusalError(core: Core, occurrence: Occurrence, refusal: Refusal): SalError {
  const { id, state } = occurrence;
  switch (refusal) {
    case 'resolved':
      return alreadyResolved(occurrence);
    case 'busy':
      // With storage failed, the ledger goes on saying that a run is under way after it has been stopped.
      return core.readiness.ready
        ? new SalError('conflict', `${id} is still ${state}.`, `See \`sal logs ${id} -f\`.`)
        : core.readiness.refusal();
    case 'effect_unsettled':
      return unsettledEffect(core, id);
    case 'published': {
      const message = `${id} has published its result, and a retry would publish again.`;
      return new SalError('conflict', message, 'If you want that, run its plan or schedule anew.');
    }
    case 'effect_spent': {
      const message = `${id} has had its one chance to publish.`;
      return new SalError('conflict', message, `\`sal retry ${id}\` runs it afresh, under a new key.`);
    }
  }
}

function unsettledEffect(core: Core, occurrenceId: string): SalError {
  const { id, state } = getEffect(core, occurrenceId);
  const message = `The effect ${id} of ${occurrenceId} ${describeState(state)}, and may have happened.`;
  const hint = `Settle it first: \`sal effects resolve ${id} --happened\` or \`--not-happened\`.`;
  return new SalError('conflict', message, state === 'unknown' ? hint : null, { effect_id: id });
}
