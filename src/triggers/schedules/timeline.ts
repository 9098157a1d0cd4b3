import type { Core } from '../../core/core.js';
import type { Handlers } from '../../core/handlers.js';
import { readPage } from '../../core/pages.js';
import type { Lane, Mark, RunFigures, Span, timelineMethods } from '../../protocol/timeline.js';
import { ofLineage } from '../../runs/store.js';
import { type DefinitionRow, getDefinition, type StoredDefinition, toDefinition } from './definitions.js';
import { listReceipts } from './receipts.js';
import { slotsOf } from './slots.js';
import { dayMs } from './zones.js';

const markMs = 300_000;
const slotGapMs = 900_000;
const mostSpans = 500;

interface Window extends Span {
  now: number;
  /** No earlier run reaches into the window. */
  firstSeq: number;
}

const selectLanes = `
  SELECT definitions.* FROM definitions JOIN lineages ON lineages.id = lineage_id
  WHERE successor_id IS NULL AND (status <> 'cancelled' OR updated_at >= ?)
  ORDER BY failures > 0 OR lineage_id IN (
             SELECT held.lineage_id FROM occurrences INDEXED BY occurrences_unresolved
             JOIN definitions AS held ON held.id = definition_id
             WHERE resolved_at IS NULL AND state IN ('blocked', 'failed', 'waiting')) DESC,
           name COLLATE NOCASE, seq`;

export function timelineHandlers(core: Core): Handlers<typeof timelineMethods> {
  return {
    'timeline.read'({ offset }) {
      const window = windowAround(core);
      const { from, to, now } = window;
      const laneOf = (row: DefinitionRow) => scheduleLane(core, toDefinition(row), window);
      const page = readPage(core.ledger, { sql: selectLanes, parameters: [from], offset }, laneOf);
      const marks = offset === 0 ? marksOf(core, window, 'definition_id IS ?', null) : [];
      const single = marks.length > 0 ? [{ schedule: null, marks, skipped: [], slots: [] }] : [];
      const downtime = core.ledger.all<Span>(
        `SELECT down_since AS "from", started_at AS "to" FROM workers
         WHERE started_at >= ? AND down_since < started_at ORDER BY started_at DESC LIMIT ${mostSpans}`,
        from,
      );
      return { ...page, items: [...single, ...page.items], from, to, now, downtime };
    },

    'schedules.figures'({ definition_id, limit }) {
      const items = core.ledger.all<RunFigures>(
        `SELECT id, state, reason, started_at,
                (SELECT total(runtime_ms) FROM attempts WHERE occurrence_id = run.id) AS runtime_ms,
                (SELECT sum(cost_usd) FROM agent_turns
                 WHERE task_id = run.task_id AND cost_usd_basis <> 'unknown') AS cost_usd
         FROM occurrences AS run
         WHERE ${ofLineage} AND started_at IS NOT NULL AND state NOT IN ('queued', 'running')
         ORDER BY seq DESC LIMIT ?`,
        getDefinition(core, definition_id).lineage_id,
        limit,
      );
      return { items: items.reverse() };
    },
  };
}

function windowAround({ ledger, clock }: Core): Window {
  const now = clock.now();
  const first = ledger.get<{ seq: number | null }>(
    `SELECT min(seq) AS seq FROM (
       SELECT seq FROM occurrences INDEXED BY occurrences_by_resolution WHERE resolved_at <> 0 AND resolved_at >= ?
       UNION ALL SELECT seq FROM occurrences INDEXED BY occurrences_unresolved WHERE resolved_at IS NULL)`,
    now - dayMs,
  );
  return { now, from: now - dayMs, to: now + dayMs, firstSeq: first?.seq ?? Number.MAX_SAFE_INTEGER };
}

function scheduleLane(core: Core, definition: StoredDefinition, window: Window): Lane {
  const { id, name, status, schedule, lineage_id } = definition;
  return {
    schedule: { id, name, status, schedule },
    marks: marksOf(core, window, ofLineage, lineage_id),
    skipped: listReceipts(core, definition, 0, { since: window.from, limit: mostSpans }).items,
    slots: slotsUntil(definition, window.to),
  };
}

/** In a group, SQLite takes the other columns from the row that has the `max`: the worst, and of those the latest. */
function marksOf({ ledger }: Core, { now, from, firstSeq }: Window, condition: string, parameter: string | null) {
  const rows = ledger.all<Mark & { rank: number }>(
    `SELECT id, name, state, reason, start AS "from", max(start, finish) AS "to", count(*) AS count,
            max(severity * 1e15 + seq) AS rank
     FROM (SELECT seq, id, name, state, reason, coalesce(started_at, wake_at, created_at) AS start,
                  iif(state = 'running', ?, coalesce(
                    ended_at, (SELECT max(ended_at) FROM attempts WHERE occurrence_id = occurrences.id), 0)) AS finish,
                  (state IN ('failed', 'blocked')) * 4 + (resolved_at IS NULL) * 2 + (state <> 'skipped') AS severity
           FROM occurrences WHERE ${condition} AND seq >= ?)
     WHERE max(start, finish) >= ?
     GROUP BY start / ${markMs}, iif(finish - start > ${markMs}, seq, 0)
     ORDER BY start DESC LIMIT ${mostSpans}`,
    now,
    parameter,
    firstSeq,
    from,
  );
  return rows.reverse().map(({ rank, ...mark }) => mark);
}

function slotsUntil({ schedule, next_slot }: StoredDefinition, end: number): number[] {
  const found: number[] = [];
  const slots = schedule && slotsOf(schedule);
  for (
    let slot = next_slot ?? undefined;
    slot !== undefined && slot <= end;
    slot = slots?.after(slot + slotGapMs - 1)
  ) {
    if (found.push(slot) >= mostSpans) {
      break;
    }
  }
  return found;
}
