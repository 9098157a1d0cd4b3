import { formatDuration } from '../../base/quantities.js';
import type { Core } from '../../core/core.js';
import { Deadlines } from '../../core/deadlines.js';
import { raiseAttention } from '../../core/inbox/items.js';
import { getCurrent } from './definitions.js';
import { lineageOf } from './lineages.js';

/** Tells the inbox of each schedule that has had no success within its `--expect`. */
export function expectations(core: Core): Deadlines {
  const deadlines = new Deadlines(core, {
    doing: 'Reporting a schedule that is overdue',
    soonest: () =>
      core.ledger.get(
        'SELECT id, overdue_at AS at FROM lineages WHERE overdue_at IS NOT NULL ORDER BY overdue_at LIMIT 1',
      ),
    act: (lineage) => reportOverdue(core, lineage),
  });
  core.signals.on('definition', () => deadlines.arm());
  return deadlines;
}

function reportOverdue(core: Core, lineage: string): void {
  const { id, name, session_id } = getCurrent(core, lineage);
  core.ledger.run('UPDATE lineages SET is_overdue = 1 WHERE id = ?', lineage);
  raiseAttention(core, {
    source_key: `overdue:${lineage}`,
    kind: 'overdue',
    needs_action: true,
    session_id,
    definition_id: id,
    title: `${name}: no success in ${formatDuration(lineageOf(core, lineage).expect_ms ?? 0)}`,
    detail: 'It has not succeeded within the time that it is expected to.',
    commands: [`sal schedules occurrences ${id}`, `sal schedules receipts ${id}`],
    evidence: core.clock.now(),
  });
}
