import * as z from '../base/zod.js';
import { id, mutation, offset, type Page, query } from './method.js';

/** Exactly what leave is asked for. */
export interface Operation {
  /** One of ACP's tool kinds, such as `edit` or `execute`, or `publish` for a connector. */
  kind: string;
  title: string;
  command: string | null;
  /** Relative to the root, or absolute for a path outside it. */
  paths: string[];
  /** Whatever else the asker gave, such as a tool's arguments. */
  input?: unknown;
}

export interface Approval {
  id: string;
  occurrence_id: string;
  /** Null when it is asked outside any attempt, as by a connector. */
  attempt_id: string | null;
  /** `expired` counts as a denial. `void` means that the run went on, or ended, without the answer. */
  state: 'pending' | 'approved' | 'denied' | 'expired' | 'void';
  /** One line on the operation. */
  summary: string;
  operation: Operation;
  /** The patterns with which `--allow` would have covered it. Empty if there are none. */
  allow: string[];
  operation_digest: string;
  created_at: number;
  expires_at: number | null;
  decided_at: number | null;
}

export const approvalMethods = {
  /** Those that are pending. `all` adds the rest. */
  'approvals.list': query({ offset, occurrence_id: id.optional(), all: z.boolean().default(false) }).returns<
    Page<Approval>
  >(),
  'approvals.inspect': query({ approval_id: id }).returns<{ approval: Approval }>(),
  'approvals.approve': mutation({ approval_id: id }).returns<{ approval: Approval }>(),
  'approvals.deny': mutation({ approval_id: id }).returns<{ approval: Approval }>(),
};
