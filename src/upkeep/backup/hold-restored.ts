import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type EntryRow, entryColumns, recordEntryEvent } from '../../audit/queue/entries.js';
import { crashPoint } from '../../base/crash-points.js';
import { formatCount } from '../../base/quantities.js';
import type { Core } from '../../core/core.js';
import { recordEvent } from '../../core/events.js';
import { raiseAttention } from '../../core/inbox/items.js';
import { stored } from '../../core/stored-json.js';
import { getJob, getJobRow, setJobStatus } from '../../drafts/jobs.js';
import { sweep } from '../../executors/sweep.js';
import type { Occurrence } from '../../protocol/records.js';
import { attemptsOf } from '../../runs/attempts.js';
import { apply } from '../../runs/life/apply.js';
import { recordRoot, rootRecordOf } from '../../runs/root/record.js';
import { getOccurrence, isAdmitted } from '../../runs/store.js';
import { triggerJob } from '../../triggers/one-shot.js';
import { pauseActiveDefinitions } from '../../triggers/schedules/revisions.js';
import { hasSpentKey } from '../../triggers/spent-keys.js';
import { type RestoreNote, restoreNoteName } from './restore-note.js';

/** Holds all that may have happened in the forgotten period, and clears the note, in one transaction. */
export async function holdRestored(core: Core, note: RestoreNote): Promise<void> {
  await endOldProcesses(core, note);
  await core.ledger.write(() => {
    moveRoots(core, note.state);
    // They may have been delivered since, and whatever still needs a person is raised again below.
    core.ledger.run('DELETE FROM notifications');
    const blocked = blockUnresolved(core) + holdIdleJobs(core, note);
    const held = { blocked, paused: pauseActiveDefinitions(core), abandoned: abandonEntries(core) };
    recordEvent(core, note.backup ? 'ledger.restored' : 'ledger.reset', {}, { ...note, ...held });
    tellOperator(core, note, held);
    core.ledger.run('DELETE FROM meta WHERE name = ?', restoreNoteName);
    crashPoint('restore-holding');
  });
}

/** If a supervisor was killed with its daemon, only the ledger that was set aside knew what they left running. */
async function endOldProcesses(core: Core, note: RestoreNote): Promise<void> {
  const restored = core.ledger.all<{ id: string }>(`SELECT id FROM attempts WHERE state = 'dispatched'`);
  const attempts = new Set([...note.unsettled_attempts, ...restored.map(({ id }) => id)]);
  const graceMs = core.settings.current.killGraceMs;
  await Promise.all([...attempts].map((id) => sweep({ marker: `SAL_ATTEMPT_ID=${id}`, graceMs })));
}

/** A backup from another state directory must never lead this daemon to run in that one's roots, or remove them. */
function moveRoots({ ledger, paths }: Core, formerState: string): void {
  if (formerState !== paths.state) {
    const places = { former: join(formerState, 'roots/'), present: join(paths.roots, '/') };
    ledger.run('UPDATE occurrences SET root = :present || id WHERE root = :former || id', places);
  }
}

/** A cancellation stands: it can start nothing, and the runner goes on to resolve it. */
function blockUnresolved(core: Core): number {
  const unresolved = core.ledger.all<{ id: string }>(
    `SELECT id FROM occurrences INDEXED BY occurrences_unresolved
     WHERE resolved_at IS NULL AND state <> 'cancelled' ORDER BY seq`,
  );
  for (const { id } of unresolved) {
    const occurrence = getOccurrence(core, id);
    const { state, wake_at } = occurrence;
    const time =
      wake_at === null ? '' : ` It was waiting for ${new Date(wake_at).toISOString()}; \`continue\` starts it at once.`;
    block(core, occurrence, `It was ${state} in the backup that was restored, and may have run since.${time}`);
  }
  return unresolved.length;
}

function holdIdleJobs(core: Core, note: RestoreNote): number {
  let held = 0;
  for (const { id } of core.ledger.all<{ id: string }>(`SELECT id FROM jobs WHERE status = 'idle' ORDER BY seq`)) {
    const scope = `job:${id}`;
    if (hasSpentKey(core, scope)) {
      setJobStatus(core, getJobRow(core, id), 'cancelled');
    } else if (!note.has_all_keys && stored.binding(getJobRow(core, id).binding)) {
      // A job whose binding is damaged needs no hold: it can't be triggered.
      const occurrence = triggerJob(core, getJob(core, id), { scope, key: 'restored' });
      block(core, occurrence, 'Its job was idle in the backup that was restored, and may have been triggered since.');
      held++;
    }
  }
  return held;
}

function block(core: Core, occurrence: Occurrence, why: string): void {
  const hasLostWork = isAdmitted(occurrence) && !reconcileRoot(core, occurrence);
  const message = hasLostWork ? `${why} Its root is gone.` : why;
  apply(core, occurrence.id, { type: 'restored', message, hasLostWork });
}

/** Roots are as the forgotten period left them. Returns whether `continue` has something to go on from. */
function reconcileRoot(core: Core, { id, root }: Occurrence): boolean {
  const record = rootRecordOf(core, id);
  if (existsSync(root)) {
    recordRoot(core, id, { ...record, state: record.state.kind === 'unmade' ? { kind: 'adopt' } : record.state });
    return true;
  }
  if (attemptsOf(core, id).some(({ state }) => state === 'completed')) {
    return false;
  }
  // Nothing had been finished in it, so a fresh copy of the capture serves as well.
  recordRoot(core, id, { state: { kind: 'unmade' }, checkOutputs: {}, layers: [], result: null });
  return true;
}

/** An entry has no state in which it could wait for a person, so it fails, and can be submitted again. */
function abandonEntries(core: Core): number {
  const endDrains = `UPDATE queue_drains SET reason = 'interrupted', finished_at = ? WHERE finished_at IS NULL`;
  core.ledger.run(endDrains, core.clock.now());
  const entries = core.ledger.all<EntryRow>(
    `UPDATE queue_entries SET state = 'failed', reason = 'abandoned', error = ?, finished_at = ?
     WHERE finished_at IS NULL
     RETURNING ${entryColumns}`,
    'It was unfinished in the backup that was restored, and may have been done since.',
    core.clock.now(),
  );
  for (const entry of entries) {
    recordEntryEvent(core, 'queue.failed', entry);
  }
  return entries.length;
}

function tellOperator(core: Core, note: RestoreNote, held: Record<'blocked' | 'paused' | 'abandoned', number>): void {
  const [since, until] = [note.since, note.until].map((time) => new Date(time).toISOString());
  const detail = [
    note.backup && `The ledger was restored from ${note.backup}.`,
    note.has_all_keys
      ? `The period had ${formatCount(note.forgotten_runs, 'run')}, whose keys stay spent.`
      : 'Not every key spent in the period could be read, so a key that is used again may run again.',
    held.blocked > 0 && `Blocked until you continue or cancel them: ${formatCount(held.blocked, 'run')}.`,
    held.paused > 0 && `Paused: ${formatCount(held.paused, 'schedule')}.`,
    held.abandoned > 0 && `Failed as abandoned: ${formatCount(held.abandoned, 'queue entry', 'queue entries')}.`,
    `The ledger that was replaced is in ${note.set_aside}.`,
  ];
  raiseAttention(core, {
    source_key: 'restore',
    kind: 'restored',
    needs_action: true,
    title: note.backup
      ? `Restored: ${since} to ${until} is forgotten`
      : `Reset: everything up to ${until} is forgotten`,
    detail: detail.filter(Boolean).join(' '),
    commands: ['sal status', ...(held.paused > 0 ? ['sal schedules resume --restored'] : [])],
    evidence: core.epoch,
  });
}
