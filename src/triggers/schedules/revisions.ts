import { newId } from '../../base/ids.js';
import { formatDuration } from '../../base/quantities.js';
import type { Core } from '../../core/core.js';
import { raiseAttention, settleAttention } from '../../core/inbox/items.js';
import type { SkipReason } from '../../protocol/schedules.js';
import { cancelOccurrence } from '../../runs/cancel.js';
import { isAdmitted } from '../../runs/store.js';
import { skipBacklog, skipThrough } from './advance.js';
import { damageRefusal } from './damage.js';
import {
  createDefinition,
  followersOf,
  getDefinition,
  idsWithStatus,
  recordDefinitionEvent,
  type StoredDefinition,
  saveDefinition,
  type Template,
} from './definitions.js';
import { followStatus, forgetDeclaration } from './lineages.js';
import { holderOf, reserve } from './reservations.js';
import { settleSkipping } from './skipping.js';
import { dayMs } from './zones.js';

/** How far the clock may be behind a schedule's cursor and still be waited for. Past that, the cursor is set back. */
export const clockSlackMs = dayMs;

type Change = Partial<Pick<StoredDefinition, 'status' | 'schedule' | 'seen'>>;

/** Inside a write: accounts for what is left of the present revision, and starts the next from now. */
export function revise(core: Core, definition: StoredDefinition, change: Change, reason?: SkipReason): void {
  const { status = definition.status } = change;
  endRevision(core, definition, reason ?? ([definition.status, status].includes('paused') ? 'paused' : 'revised'));
  definition.status = status;
  definition.schedule = change.schedule === undefined ? definition.schedule : change.schedule;
  definition.seen = change.seen === undefined ? definition.seen : change.seen;
  definition.damaged = definition.damaged.filter(
    (field) => field === 'template' || (field === 'schedule' && change.schedule === undefined),
  );
  if (change.status === 'active' && definition.damaged.length > 0) {
    throw damageRefusal(definition);
  }
  definition.revision++;
  saveDefinition(core, definition);
  followStatus(core, definition.lineage_id, status);
  recordDefinitionEvent(core, 'definition.revised', definition, { schedule: definition.schedule });
  const holder = holderOf(core, definition);
  if (status === 'cancelled') {
    settleAttention(core, `failure:${definition.id}`);
    tellFollowers(core, definition);
  }
  // Jitter puts a run off, and one that has not begun must not begin during a pause.
  const isPutOff = holder?.state === 'reserved' && holder.wake_at !== null;
  if (holder && (status === 'cancelled' || (status === 'paused' && isPutOff))) {
    cancelOccurrence(core, holder, `Its schedule was ${status}.`);
  }
}

function tellFollowers(core: Core, { name }: StoredDefinition): void {
  for (const follower of followersOf(core, name)) {
    raiseTimingItem(core, follower, {
      title: `it runs after ${name}, which is cancelled`,
      detail: 'It will not run until a schedule has that name again, or it is given another timing.',
      command: `sal schedules inspect ${follower.id}`,
    });
  }
}

/** Inside a write, for a restore. Returns how many it paused. */
export function pauseActiveDefinitions(core: Core): number {
  const ids = idsWithStatus(core, 'active');
  for (const id of ids) {
    const definition = getDefinition(core, id);
    revise(core, definition, { status: 'paused' }, 'restored');
    // The mark names its revision, because an older build that revises the schedule would leave the mark behind.
    core.ledger.run(
      'INSERT OR REPLACE INTO meta (name, value) VALUES (?, ?)',
      restoreMark(id),
      `${definition.revision}`,
    );
  }
  return ids.length;
}

/** The paused definitions that a restore paused, and that nobody has changed since. */
export function pausedByRestore({ ledger }: Core): string[] {
  const sql = `SELECT id FROM definitions JOIN meta ON meta.name = ? || id
               WHERE status = 'paused' AND revision = CAST(value AS INTEGER)`;
  return ledger.all<{ id: string }>(sql, restoreMark('')).map(({ id }) => id);
}

function restoreMark(id: string): string {
  return `paused_by_restore:${id}`;
}

/** Inside a write: retires a definition for a successor. A run under way goes on, and the successor waits for it. */
export function supersede(
  core: Core,
  retired: StoredDefinition,
  template: Template,
  change: Pick<Change, 'schedule' | 'seen'>,
) {
  const { id, lineage_id, name, session_id, status, revision } = retired;
  const successorId = newId('def');
  endRevision(core, retired, status === 'paused' ? 'paused' : 'revised');
  saveDefinition(core, { ...retired, status: 'cancelled', successor_id: successorId });
  settleAttention(core, `failure:${id}`);
  const successor = createDefinition(core, {
    id: successorId,
    lineage_id,
    predecessor_id: id,
    name,
    session_id,
    template,
    status,
    revision: revision + 1,
    schedule: change.schedule === undefined ? retired.schedule : change.schedule,
    seen: change.seen === undefined ? retired.seen : change.seen,
    cursor: retired.cursor,
  });
  const holder = holderOf(core, successor);
  if (holder && !isAdmitted(holder)) {
    cancelOccurrence(core, holder, 'Its schedule was replaced before it began.');
    // No later slot would make up for an event, or for the only one.
    const isUnrepeated = ['once', 'after', 'watch', 'boot'].includes(retired.schedule?.kind ?? '');
    if (isUnrepeated && holder.state !== 'cancelled' && holder.key.startsWith('schedule:')) {
      reserve(core, successor, `schedule:again:${holder.id}`, {
        retryOf: holder.id,
        wakeAt: holder.wake_at ?? undefined,
      });
    }
  }
  return successor;
}

/** Inside a write: stops a definition that the scheduler fails on, which would otherwise be due for ever. */
export function suspend(core: Core, definition: StoredDefinition, cause: string): void {
  const { id, revision, schedule, backlog } = definition;
  Object.assign(definition, { status: 'paused', schedule: null, remind_at: null, revision: revision + 1 });
  if (backlog.length > 0) {
    skipBacklog(core, definition, 'paused');
  }
  saveDefinition(core, definition);
  forgetDeclaration(core, definition.lineage_id);
  recordDefinitionEvent(core, 'definition.revised', definition, { cause });
  raiseTimingItem(core, definition, {
    title: 'paused, because its timing can no longer be followed',
    detail: `${cause} The timing was ${JSON.stringify(schedule)}.`,
    command: `sal schedules update ${id} --revision ${definition.revision} --status active --schedule FILE`,
  });
}

function endRevision(core: Core, definition: StoredDefinition, reason: SkipReason): void {
  const now = core.clock.now();
  skipBacklog(core, definition, reason);
  skipThrough(core, definition, reason, now);
  settleSkipping(core, definition);
  settleAttention(core, `timing:${definition.lineage_id}`);
  settleAttention(core, `damaged:${definition.lineage_id}`);
  core.ledger.run('DELETE FROM meta WHERE name = ?', restoreMark(definition.id));
  definition.updated_at = now;
  if (definition.cursor - now > clockSlackMs) {
    rewind(core, definition, now);
  }
}

function rewind(core: Core, definition: StoredDefinition, now: number): void {
  const { id, schedule, cursor } = definition;
  definition.cursor = now;
  // An interval that had begun keeps its rhythm, and doesn't wait for an anchor that the wrong clock gave it.
  if (schedule?.kind === 'interval' && schedule.anchor && schedule.anchor > now && schedule.anchor <= cursor) {
    definition.schedule = { ...schedule, anchor: now + ((schedule.anchor - now) % schedule.every_ms) };
  }
  raiseTimingItem(core, definition, {
    title: `the clock went back by ${formatDuration(cursor - now)}`,
    detail:
      `The schedule had reached ${new Date(cursor).toISOString()}, and the clock says ${new Date(now).toISOString()}. ` +
      "It goes on from now, in a new revision. Check the host's clock.",
    command: `sal schedules inspect ${id}`,
  });
}

export function raiseTimingItem(
  core: Core,
  definition: StoredDefinition,
  words: Record<'title' | 'detail' | 'command', string>,
) {
  raiseAttention(core, {
    source_key: `timing:${definition.lineage_id}`,
    kind: 'timing',
    needs_action: true,
    session_id: definition.session_id,
    definition_id: definition.id,
    title: `${definition.name}: ${words.title}`,
    detail: words.detail,
    commands: [words.command],
    evidence: definition.revision,
  });
}
