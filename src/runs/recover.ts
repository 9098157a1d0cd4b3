import type { Core } from '../core/core.js';
import { reportFailure } from '../core/report.js';
import type { Occurrence } from '../protocol/records.js';
import { connectorFacts } from './connector-facts.js';
import { endLeftovers } from './leftovers.js';
import { apply } from './life/apply.js';
import { unresolvedIn } from './store.js';

/** At start-up: ends the processes that an earlier worker left, and reports its runs as recovered. */
export async function recoverRuns(core: Core): Promise<void> {
  const abandoned = [...unresolvedIn(core, 'running'), ...unresolvedIn(core, 'waiting')];
  const restored = unresolvedIn(core, 'blocked').filter(({ reason }) => reason === 'restored');
  await Promise.all([...abandoned, ...unresolvedIn(core, 'cancelled')].map(({ id }) => endLeftovers(core, id)));
  await Promise.all([...abandoned, ...restored].map((occurrence) => recoverAlone(core, occurrence)));
}

/** A run that can't be recovered must not keep the daemon from starting. It can still be cancelled. */
function recoverAlone(core: Core, occurrence: Occurrence): Promise<void> {
  return core.ledger
    .write(() => apply(core, occurrence.id, { type: 'recovered', connector: connectorFacts(core, occurrence) }))
    .catch((error) => reportFailure(`Recovering ${occurrence.id}`, error));
}
