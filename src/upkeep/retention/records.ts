import { existsSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { crashPoint } from '../../base/crash-points.js';
import type { Core } from '../../core/core.js';
import type { PruneReport } from '../../protocol/storage.js';
import { logDirectory } from '../../runs/log-directory.js';
import { ofLineage } from '../../runs/store.js';
import { type Forgone, forgo } from './artifacts.js';
import { batchesOf, batchSize, mountedTrees, reclaim, writeToFree } from './reclaim.js';
import { privateRoot } from './roots.js';
import { artifactsOf, type Place, type Resolved, selectResolved, selectShared } from './survey.js';

export interface Pass {
  report: PruneReport;
  /** Set in a dry run. */
  forgone?: Forgone;
  /** Roots that the report has counted already. */
  spentRoots: Set<string>;
}

interface UnusedSession {
  seq: number;
  session_id: string;
  task_id: string | null;
  capture: string | null;
  times: string | null;
  created_at: number;
  is_unused: number;
}

/** Removes resolved occurrences up to a place in history, oldest first. Their keys stay spent. */
export async function pruneOccurrences(core: Core, newest: Place, pass: Pass): Promise<void> {
  for (let after: Place | undefined = { resolved_at: 0, seq: 0 }; after; ) {
    const page: Resolved[] = core.ledger.all<Resolved>(
      `${selectShared} AND (resolved_at, occurrences.seq) > (?, ?) AND (resolved_at, occurrences.seq) <= (?, ?)
       ORDER BY resolved_at, occurrences.seq LIMIT ?`,
      after.resolved_at,
      after.seq,
      newest.resolved_at,
      newest.seq,
      batchSize,
    );
    await pruneBatch(core, page, pass);
    after = page.at(-1);
  }
}

/** Cuts the histories that schedules keep for themselves to their lengths: all, or those that these definitions are of. */
export async function pruneOwnHistories(core: Core, pass: Pass, definitionIds?: string[]): Promise<void> {
  const lineages = core.ledger.all<{ id: string; keep: number }>(
    `SELECT id, keep FROM lineages WHERE keep IS NOT NULL AND is_live AND (
       :ids IS NULL OR id IN (SELECT lineage_id FROM definitions WHERE id IN (SELECT value FROM json_each(:ids))))`,
    { ids: definitionIds ? JSON.stringify(definitionIds) : null },
  );
  for (const { id, keep } of lineages) {
    const sql = `${selectResolved} AND ${ofLineage} ORDER BY occurrences.seq DESC LIMIT -1 OFFSET ?`;
    for (const page of batchesOf(core.ledger.all<Resolved>(sql, id, keep))) {
      await pruneBatch(core, page, pass);
    }
  }
}

/** Files go first. That needs no room, and a crash leaves a record by which the next pass finishes the work. */
async function pruneBatch(core: Core, page: Resolved[], { report, forgone, spentRoots }: Pass): Promise<void> {
  const mounted = mountedTrees(core);
  const batch = page.filter(
    (row) => !isInUse(core, row) && !isLastOutcome(core, row) && !mounted.has(privateRoot(core, row)),
  );
  // With no digest, sal never published a root here: whatever has that name is somebody else's.
  const roots = batch.filter(({ root_digest }) => root_digest !== null).map((row) => privateRoot(core, row));
  const keptRoots = roots.filter((root) => !spentRoots.has(root) && existsSync(root));
  await reclaim(core, keptRoots, report.roots, report.dry_run);
  const logs = batch.map(({ id }) => logDirectory(core, id));
  await reclaim(core, logs, report.occurrences, report.dry_run);
  if (forgone) {
    forgo(forgone, batch.flatMap(artifactsOf));
  } else if (batch.length > 0) {
    crashPoint('prune-logs-removed');
    await writeToFree(core, () => {
      for (const occurrence of batch.filter((row) => !isInUse(core, row))) {
        forgetSession(core, occurrence);
      }
    });
    crashPoint('prune-records-removed');
  }
  await nextTurn();
}

/**
 * Removes sessions that never ran: those whose task or job was cancelled, and empty ones that nothing owns.
 * A task or job that could still be triggered stays.
 */
export async function pruneSessions(core: Core, cutoffs: { cancelled: number; empty: number }, pass: Pass) {
  for (let after: number | undefined = 0; after !== undefined; ) {
    const page: UnusedSession[] = sessionsAfter(core, after, cutoffs);
    const isUnused = ({ is_unused, session_id }: UnusedSession) =>
      is_unused === 1 && !core.controllers.isControlled(session_id);
    if (pass.forgone) {
      forgo(
        pass.forgone,
        page.filter(isUnused).flatMap(({ capture, times }) => [capture, times]),
      );
    } else if (page.some(isUnused)) {
      const from: number = after;
      // Read again, because an empty session may have been given a task since.
      await writeToFree(core, () => {
        for (const session of sessionsAfter(core, from, cutoffs).filter(isUnused)) {
          forgetSession(core, session);
        }
      });
    }
    await nextTurn();
    const last = page.at(-1);
    after = last && last.created_at <= Math.max(cutoffs.cancelled, cutoffs.empty) ? last.seq : undefined;
  }
}

function sessionsAfter({ ledger }: Core, after: number, cutoffs: { cancelled: number; empty: number }) {
  return ledger.all<UnusedSession>(
    `SELECT sessions.seq, sessions.id AS session_id, tasks.id AS task_id, sessions.created_at,
            jobs.artifact AS capture, jobs.times_artifact AS times,
            iif(tasks.id IS NULL,
                sessions.created_at <= :empty,
                sessions.created_at <= :cancelled AND (tasks.cancelled_at IS NOT NULL OR jobs.status IS 'cancelled'))
            AND NOT EXISTS (SELECT 1 FROM occurrences WHERE session_id = sessions.id)
            AND NOT EXISTS (SELECT 1 FROM definitions WHERE session_id = sessions.id) AS is_unused
     FROM sessions LEFT JOIN tasks ON tasks.session_id = sessions.id LEFT JOIN jobs ON jobs.task_id = tasks.id
     WHERE sessions.seq > :after ORDER BY sessions.seq LIMIT :batchSize`,
    { ...cutoffs, after, batchSize },
  );
}

function isLastOutcome({ ledger }: Core, { id }: Resolved): boolean {
  return ledger.get('SELECT 1 FROM lineages WHERE last_id = ? AND is_live', id) !== undefined;
}

function isInUse({ holds, controllers }: Core, { id, session_id }: Resolved): boolean {
  return holds.isOccurrenceHeld(id) || controllers.isControlled(session_id);
}

/** The task, job, occurrence and all that hangs on them go with the session. */
function forgetSession({ ledger }: Core, { session_id, task_id }: { session_id: string; task_id: string | null }) {
  ledger.run('DELETE FROM events WHERE task_id = ?', task_id);
  ledger.run(`DELETE FROM inbox WHERE session_id = ? AND (state <> 'open' OR needs_action = 0)`, session_id);
  ledger.run('DELETE FROM sessions WHERE id = ?', session_id);
}
