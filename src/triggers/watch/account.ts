import { newId } from '../../base/ids.js';
import * as z from '../../base/zod.js';
import type { Core } from '../../core/core.js';
import { column } from '../../core/stored-json.js';
import { ofLineage } from '../../runs/store.js';
import { type StoredDefinition, saveDefinition } from '../schedules/definitions.js';
import { fire } from '../schedules/events.js';
import { recordSkippedEvent } from '../schedules/receipts.js';
import { holderOf } from '../schedules/reservations.js';
import { raiseTimingItem } from '../schedules/revisions.js';
import { firstSightOf, judge, type Look, type Memory, mostFollowUps, type Sight } from './judge.js';

const storedSight = column<Sight>(
  z.object({ digest: z.string(), at: z.number(), followUps: z.int(), canLeaveAlone: z.boolean() }),
);

/** Inside a write: gives changed files their run or their receipt. While a run is unresolved, they wait for its end. */
export function account(core: Core, definition: StoredDefinition, memory: Memory, look: Look): Memory {
  if (holderOf(core, definition)) {
    return memory;
  }
  const earlier = storedSight(definition.seen) ?? firstSightOf('', 0);
  const run = definition.template?.source === 'in-place' ? lastRunSince(core, definition, earlier.at) : undefined;
  const { verdict, sight, memory: next } = judge(earlier, memory, { ...look, run });
  if (verdict === 'changed') {
    fire(core, definition, `watch:${newId('change')}`);
  } else if (verdict !== 'unchanged') {
    recordSkippedEvent(core, definition, 'own_writes');
  }
  if (verdict === 'endless') {
    raiseTimingItem(core, definition, {
      title: 'its files changed during every run',
      detail: `That went on for ${mostFollowUps + 1} runs, so the last changes were taken for its own, and started none. If it writes what it watches, watch less.`,
      command: `sal schedules run ${definition.id}`,
    });
  }
  if (verdict !== 'unchanged' || run) {
    saveDefinition(core, { ...definition, seen: JSON.stringify(sight) });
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
