import { newId } from '../../base/ids.js';
import * as z from '../../base/zod.js';
import type { Core } from '../../core/core.js';
import { column } from '../../core/stored-json.js';
import { type StoredDefinition, saveDefinition } from '../schedules/definitions.js';
import { fire } from '../schedules/events.js';
import { recordSkippedEvent } from '../schedules/receipts.js';
import { holderOf, ofLineage } from '../schedules/reservations.js';
import { judge, type Look, type Memory, type Sight } from './judge.js';

const storedSight = column<Sight>(z.object({ digest: z.string(), at: z.number(), isFollowUp: z.boolean() }));

/** Inside a write: gives changed files their run or their receipt. While a run is unresolved, they wait for its end. */
export function account(core: Core, definition: StoredDefinition, memory: Memory, look: Look, at: number): Memory {
  if (holderOf(core, definition)) {
    return memory;
  }
  const sight = storedSight(definition.seen) ?? { digest: '', at: 0, isFollowUp: false };
  const run = definition.template?.source === 'in-place' ? lastRunSince(core, definition, sight.at) : undefined;
  const { verdict, memory: next } = judge(sight, memory, { ...look, run });
  if (verdict === 'own_writes') {
    recordSkippedEvent(core, definition, verdict);
  } else if (verdict !== 'unchanged') {
    fire(core, definition, `watch:${newId('change')}`);
  }
  if (verdict !== 'unchanged' || run) {
    const seen: Sight = { digest: look.digest, at, isFollowUp: verdict === 'changed_during_run' };
    saveDefinition(core, { ...definition, seen: JSON.stringify(seen) });
  }
  return next;
}

/** An interrupted run doesn't count, because its attempt ends in the ledger only after the downtime. */
function lastRunSince({ ledger }: Core, { lineage_id }: StoredDefinition, since: number): Look['run'] {
  return ledger.get(
    `SELECT min(started_at) AS "from", max(ended_at) AS until FROM attempts
     WHERE occurrence_id = (SELECT id FROM occurrences WHERE ${ofLineage} ORDER BY seq DESC LIMIT 1)
     GROUP BY occurrence_id HAVING "from" >= ? AND NOT max(state = 'interrupted')`,
    lineage_id,
    since,
  );
}
