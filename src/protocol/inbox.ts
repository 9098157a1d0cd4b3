import * as z from '../base/zod.js';
import { id, mutation, offset, type Page, query, revision } from './method.js';

/** Where a run came to grief. */
export interface FailureDetails {
  /** The key of the step, or else `setup`, `when`, `verify` or `effect`. Null for an acceptance check. */
  step: string | null;
  check: string | null;
  exit_code: number | null;
  /** The end of its output, with secrets masked. */
  output: string;
}

export interface InboxItem extends Partial<FailureDetails> {
  id: string;
  /** Names the source. One source has one item, however often it is raised. */
  source_key: string;
  session_id: string | null;
  occurrence_id: string | null;
  definition_id: string | null;
  /** The name of this machine. */
  host: string;
  kind: string;
  /** False for a routine result. */
  needs_action: boolean;
  state: 'open' | 'acknowledged' | 'resolved';
  /** Rises with each new piece of evidence. */
  revision: number;
  title: string;
  detail: string;
  /** The start of what the run's agent last answered, or of a suspicious report. */
  answer?: string;
  /** Commands that would settle it. */
  commands: string[];
  created_at: number;
  raised_at: number;
  acknowledged_revision: number | null;
  acknowledged_at: number | null;
  resolved_at: number | null;
}

export const inboxMethods = {
  /** Open items, those that need a person first. `all` adds the acknowledged and the resolved. */
  'inbox.list': query({ offset, session_id: id.optional(), all: z.boolean().default(false) }).returns<
    Page<InboxItem>
  >(),
  'inbox.inspect': query({ item_id: id }).returns<{ item: InboxItem }>(),
  'inbox.ack': mutation({ item_id: id, revision }).returns<{ item: InboxItem }>(),
  /** Every open item, at its present revision. Those of a session that another client controls are `passed_over`. */
  'inbox.ack_all': mutation({}).returns<{ acknowledged: number; needed_action: number; passed_over: number }>(),
};
