import { shellQuote } from '../../base/shell-words.js';
import type { Core } from '../../core/core.js';
import { raiseAttention, settleAttention } from '../../core/inbox/items.js';
import type { Entry } from '../../protocol/queue.js';

type Report = { safety: { injectionDetected: boolean; contentQuality: string } };

/** Inside the write that finishes an entry: tells the inbox of a failure, or of a report that raises a suspicion. */
export function tellInbox(core: Core, entry: Entry, report: unknown): void {
  const { id, project, action, node, reason, error } = entry;
  const raise = (kind: string, title: string, detail: string, next: string, answer?: string) => {
    const commands = [`sal queue show ${id}`, next];
    raiseAttention(core, {
      source_key: `entry:${id}`,
      kind,
      needs_action: true,
      title,
      detail,
      commands,
      evidence: id,
      answer,
    });
  };
  const again = `sal queue submit ${action} ${node === null ? '--all' : `-n ${shellQuote(node)}`} --cwd ${shellQuote(project)}`;
  if (reason === null) {
    const { injectionDetected, contentQuality } = (report as Report).safety;
    const finding = injectionDetected ? 'an injection' : contentQuality === 'suspicious' && 'suspicious content';
    settleEarlier(core, entry, Boolean(finding));
    settleFailures(core, entry);
    if (finding) {
      raise(
        'suspicious',
        `${action} reports ${finding} in ${node ?? 'a batch'}`,
        `It is in ${project}.`,
        again,
        wordsOf(report as Report),
      );
    }
  } else if (reason !== 'user-cancelled') {
    raise('entry_failed', `Entry ${id} failed (${reason}): ${action} of ${node ?? 'a batch'}`, error ?? '', again);
  }
}

/**
 * Settles the items of what was submitted before, on the same nodes. A clean report on the very content that was
 * suspected settles nothing: the injection may have worked this time.
 */
function settleEarlier(core: Core, entry: Entry, isSuspicious: boolean): void {
  const earlier = core.ledger.all<{ source_key: string }>(
    `SELECT source_key
     FROM queue_entries AS later CROSS JOIN queue_entries AS entry
          CROSS JOIN inbox ON source_key = 'entry:' || entry.id
     WHERE later.id = :id AND entry.seq < later.seq AND entry.batch IS later.batch
       AND entry.project = :project AND entry.node IS :node AND entry.action = :action AND entry.state = 'completed'
       AND (:isSuspicious OR entry.content_hash <> :content_hash)`,
    { ...entry, isSuspicious: Number(isSuspicious) },
  );
  for (const { source_key } of earlier) {
    settleAttention(core, source_key);
  }
}

function settleFailures(core: Core, entry: Entry): void {
  const failures = core.ledger.all<{ id: string }>(
    `SELECT id FROM queue_entries
     WHERE project = :project AND node IS :node AND action = :action AND state = 'failed' AND reason <> 'user-cancelled'
       AND (node IS NOT NULL OR batch IS (SELECT batch FROM queue_entries WHERE id = :id))`,
    entry,
  );
  for (const { id } of failures) {
    settleAttention(core, `entry:${id}`);
  }
}

/** The finding comes first, because a long report is cut. */
function wordsOf({ safety, ...rest }: Report): string {
  return JSON.stringify({ safety, ...rest }, null, 2);
}
