import type { Core } from '../core/core.js';
import { reportFailure } from '../core/report.js';
import type { Occurrence } from '../protocol/records.js';
import { connectorFacts } from './connector-facts.js';
import { endLeftovers } from './leftovers.js';
import { apply } from './life/apply.js';
import { survivorsOf } from './life/outcomes.js';
import { unresolvedIn } from './store.js';

/** At start-up: ends the processes that an earlier worker left, and reports its runs as recovered. */
export async function recoverRuns(core: Core): Promise<void> {
  const abandoned = [...unresolvedIn(core, 'running'), ...unresolvedIn(core, 'waiting')];
  const restored = unresolvedIn(core, 'blocked').filter(({ reason }) => reason === 'restored');
  await Promise.all([
    ...unresolvedIn(core, 'cancelled').map(({ id }) => endLeftovers(core, id)),
    ...abandoned.map(async (occurrence) => recoverAlone(core, occurrence, await endLeftovers(core, occurrence.id))),
    ...restored.map((occurrence) => recoverAlone(core, occurrence, [])),
  ]);
}

/** A run that can't be recovered must not keep the daemon from starting. It can still be cancelled. */
async function recoverAlone(core: Core, occurrence: Occurrence, alive: number[]): Promise<void> {
  const survivors = alive.length > 0 ? survivorsOf(alive) : undefined;
  await core.ledger
    .write(() =>
      apply(core, occurrence.id, { type: 'recovered', connector: connectorFacts(core, occurrence), survivors }),
    )
    .catch((error) => reportFailure(`Recovering ${occurrence.id}`, error));
}
