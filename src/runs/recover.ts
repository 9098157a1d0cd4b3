import type { Core } from '../core/core.js';
import { reportFailure } from '../core/report.js';
import { recoverEffect } from '../execute/connectors/outcome.js';
import type { Occurrence } from '../protocol/records.js';
import { attemptsOf, endAttempt } from './attempts.js';
import { endLeftovers } from './leftovers.js';
import { describeAction } from './progression.js';
import { transition, unresolvedIn } from './store.js';

/** At start-up: what an earlier worker dispatched and never settled is interrupted, and the rest resumes. */
export async function recoverAttempts(core: Core): Promise<void> {
  const abandoned = [...unresolvedIn(core, 'running'), ...unresolvedIn(core, 'waiting')];
  const cancelled = unresolvedIn(core, 'cancelled');
  await Promise.all([...abandoned, ...cancelled].map(({ id }) => endLeftovers(core, id)));
  await Promise.all(abandoned.map((occurrence) => recoverAlone(core, occurrence)));
}

/** A run that can't be recovered must not keep the daemon from starting. It can still be cancelled. */
function recoverAlone(core: Core, occurrence: Occurrence): Promise<void> {
  return core.ledger
    .write(() => recover(core, occurrence))
    .catch((error) => reportFailure(`Recovering ${occurrence.id}`, error));
}

function recover(core: Core, occurrence: Occurrence): void {
  const attempt = attemptsOf(core, occurrence.id).find(({ state }) => state === 'dispatched');
  if (attempt) {
    endAttempt(core, occurrence, attempt.id, { state: 'interrupted', reason: 'interrupted' });
    if (recoverEffect(core, occurrence)) {
      return;
    }
    const message = `The daemon stopped during ${describeAction(attempt)}, which may have done part of its work.`;
    transition(core, occurrence.id, { state: 'blocked', reason: 'interrupted', message });
  } else if (occurrence.state === 'running') {
    transition(core, occurrence.id, { state: 'queued' });
  }
}
