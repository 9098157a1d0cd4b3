import { SalError } from '../../base/errors.js';
import { limits } from '../../base/limits.js';
import type { Core } from '../../core/core.js';
import type { Call } from '../../core/handlers.js';
import type { Occurrence, RunRecords } from '../../protocol/records.js';
import { requireNoLeftovers } from '../../runs/leftovers.js';
import { apply } from '../../runs/life/apply.js';
import { getOccurrence } from '../../runs/store.js';
import { runRecords } from '../../runs/views.js';
import { isForLackOfSpace, removeAll, setAside, withReserve } from './reclaim.js';
import { discarded, privateRoot } from './roots.js';

/**
 * Cancels an occurrence and gives up its root. Where no runner is at work, because the daemon is unready or down,
 * the root goes now and the next start resolves the occurrence.
 */
export async function discard(core: Core, call: Call, id: string, hasRunner: boolean): Promise<RunRecords> {
  call.control(getOccurrence(core, id).session_id);
  const commit = () => call.commit(() => cancelAsDiscarded(core, id), { evenIfUnready: true });
  const reply = await withReserve(core, commit).catch(async (error) => {
    if (!isForLackOfSpace(core, error)) {
      throw error;
    }
    // The reserve is spent, so the root is the only room there is to record this in.
    await removeRoot(core, id);
    return commit();
  });
  const isOver = () => !hasRunner || !core.readiness.ready || isDrained(getOccurrence(core, id));
  if (await core.wakeups.until(id, { ms: limits.waitMs, signal: call.signal }, isOver, Boolean)) {
    await removeRoot(core, id);
  }
  return reply;
}

/** One whose effect has an unknown outcome stays unresolved, with that as its reason. */
function isDrained({ resolved_at, reason }: Occurrence): boolean {
  return resolved_at !== null || reason !== discarded;
}

function cancelAsDiscarded(core: Core, id: string): RunRecords {
  apply(core, id, { type: 'discarded' });
  return runRecords(core, id);
}

async function removeRoot(core: Core, id: string): Promise<void> {
  await requireNoLeftovers(core, id);
  const root = privateRoot(core, { id });
  const [failed] = await removeAll(core, [setAside(core, root)]);
  if (failed) {
    throw new SalError(
      'conflict',
      `Part of ${root} could not be removed, and is now in ${failed}.`,
      'Remove it by hand.',
    );
  }
}
