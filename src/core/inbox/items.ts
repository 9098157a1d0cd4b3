import { hostname } from 'node:os';
import { digestOf } from '../../base/digest.js';
import { notFound, requireRevision } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import type { FailureDetails, InboxItem } from '../../protocol/inbox.js';
import type { Core } from '../core.js';
import { recordEvent } from '../events.js';
import { reportFailure } from '../report.js';
import { stored } from '../stored-json.js';
import { queueNotification } from './notifications.js';

export type InboxRow = Omit<InboxItem, 'commands' | 'needs_action' | 'host' | 'answer'> & {
  answer: string | null;
  failure: string | null;
  seq: number;
  evidence: string;
  commands: string;
  needs_action: number;
};

export interface Attention {
  source_key: string;
  kind: string;
  needs_action: boolean;
  title: string;
  detail: string;
  commands: string[];
  /** The item reopens only when this differs from what it was last raised with, or its source had settled. */
  evidence: unknown;
  failure?: FailureDetails;
  answer?: string;
  /** Whether it goes to `notify.command`, if that is not for the settings to decide. */
  isSent?: boolean;
  session_id?: string | null;
  occurrence_id?: string | null;
  definition_id?: string | null;
}

const answerLength = 4000;

/** Opens or reopens the one item of a source. With unchanged evidence, only its wording is brought up to date. */
export function raiseAttention(core: Core, attention: Attention): void {
  const earlier = rowOfSource(core, attention.source_key);
  const { answer = null } = attention;
  const values = {
    session_id: null,
    occurrence_id: null,
    definition_id: null,
    ...attention,
    id: earlier?.id ?? newId('inb'),
    needs_action: Number(attention.needs_action),
    evidence: digestOf([attention.evidence]),
    commands: JSON.stringify(attention.commands),
    failure: attention.failure ? JSON.stringify(attention.failure) : null,
    answer: answer && answer.length > answerLength ? `${answer.slice(0, answerLength).toWellFormed()}…` : answer,
    now: core.clock.now(),
  };
  if (earlier && earlier.state !== 'resolved' && earlier.evidence === values.evidence) {
    core.ledger.run('UPDATE inbox SET title = :title, detail = :detail, commands = :commands WHERE id = :id', values);
    return;
  }
  core.ledger.run(
    `INSERT INTO inbox (id, source_key, session_id, occurrence_id, definition_id, kind, needs_action,
                        state, revision, evidence, title, detail, commands, failure, answer, created_at, raised_at)
     VALUES (:id, :source_key, :session_id, :occurrence_id, :definition_id, :kind, :needs_action,
             'open', 1, :evidence, :title, :detail, :commands, :failure, :answer, :now, :now)
     ON CONFLICT (source_key) DO UPDATE
     SET session_id = :session_id, occurrence_id = :occurrence_id, definition_id = :definition_id,
         kind = :kind, needs_action = :needs_action,
         state = 'open', revision = revision + 1, evidence = :evidence, title = :title, detail = :detail,
         commands = :commands, failure = :failure, answer = :answer, raised_at = :now, resolved_at = NULL`,
    values,
  );
  const item = getItem(core, values.id);
  recordItemEvent(core, earlier ? 'inbox.reopened' : 'inbox.opened', item);
  queueNotification(core, item, attention.isSent);
}

/** The same as `settleAttention`, from outside a write. It costs none unless there is something to settle. */
export async function settleLater(core: Core, sourceKey: string): Promise<void> {
  try {
    if (core.readiness.ready && (rowOfSource(core, sourceKey)?.state ?? 'resolved') !== 'resolved') {
      await core.ledger.write(() => settleAttention(core, sourceKey));
    }
  } catch (error) {
    reportFailure('Settling an item', error);
  }
}

export function settleAttention(core: Core, sourceKey: string): void {
  const row = rowOfSource(core, sourceKey);
  if (row && row.state !== 'resolved') {
    core.ledger.run(`UPDATE inbox SET state = 'resolved', resolved_at = ? WHERE id = ?`, core.clock.now(), row.id);
    recordItemEvent(core, 'inbox.resolved', row);
  }
}

/** Says that a person has seen this revision, and does nothing else. */
export function acknowledge(core: Core, item: InboxItem, revision: number): void {
  requireRevision('inbox item', item, revision);
  if (item.acknowledged_revision !== revision) {
    core.ledger.run(
      `UPDATE inbox
       SET state = iif(state = 'open', 'acknowledged', state), acknowledged_revision = revision, acknowledged_at = ?
       WHERE id = ?`,
      core.clock.now(),
      item.id,
    );
    recordItemEvent(core, 'inbox.acknowledged', item);
  }
}

export function getItem({ ledger }: Core, id: string): InboxItem {
  const row = ledger.get<InboxRow>('SELECT * FROM inbox WHERE id = ?', id);
  if (!row) {
    throw notFound('inbox item', id, 'See `sal inbox list --all`.');
  }
  return toItem(row);
}

/** Whether a source has ever been raised, whatever the state of its item now. */
export function hasItem(core: Core, sourceKey: string): boolean {
  return rowOfSource(core, sourceKey) !== undefined;
}

export function countNeedingAction({ ledger }: Core): number {
  const sql = `SELECT count(*) AS count FROM inbox WHERE state = 'open' AND needs_action = 1`;
  return ledger.get<{ count: number }>(sql)?.count ?? 0;
}

export function toItem({ seq, evidence, failure, answer, ...row }: InboxRow): InboxItem {
  const commands = stored.texts(row.commands) ?? [];
  return {
    ...row,
    host: hostname(),
    needs_action: row.needs_action === 1,
    commands,
    ...stored.failureDetails(failure),
    ...(answer !== null && { answer }),
  };
}

function rowOfSource({ ledger }: Core, sourceKey: string): InboxRow | undefined {
  return ledger.get<InboxRow>('SELECT * FROM inbox WHERE source_key = ?', sourceKey);
}

function recordItemEvent(core: Core, type: string, item: Pick<InboxItem, 'id' | 'revision' | 'occurrence_id'>): void {
  recordEvent(core, type, { occurrence_id: item.occurrence_id }, { item_id: item.id, revision: item.revision });
}
