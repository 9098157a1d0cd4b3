import { unlessFails } from '../base/errors.js';
import type { SalClient } from '../client/client.js';
import { readSession, type SessionView } from '../client/session-view.js';
import type { Approval } from '../protocol/approvals.js';
import type { Definition } from '../protocol/schedules.js';
import type { Subject } from './rows.js';

/** A subject with the records around it: what Context shows, and what a command acts on. */
export interface Focus extends Subject, Partial<SessionView> {
  definition?: Definition;
  /** The oldest that is pending. */
  approval?: Approval;
}

export async function readFocus(client: SalClient, subject: Subject): Promise<Focus> {
  const view = subject.session_id ? await unlessFails('not_found', readSession(client, subject.session_id)) : undefined;
  const occurrence = view?.occurrence;
  const definition_id = subject.definition_id ?? occurrence?.definition_id;
  const [inspected, approvals] = await Promise.all([
    definition_id ? unlessFails('not_found', client.query('schedules.inspect', { definition_id })) : undefined,
    occurrence?.resolved_at === null ? client.query('approvals.list', { occurrence_id: occurrence.id }) : undefined,
  ]);
  const [approval] = approvals?.items.toSorted((a, b) => a.created_at - b.created_at) ?? [];
  return { ...subject, ...view, definition: inspected?.definition, approval };
}
