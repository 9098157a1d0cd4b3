// The routes whose provider has lately refused a turn, so that other runs need not ask.

import type { Core } from '../core/core.js';
import { type AgentRoute, longestQuotaWaitMs, type NamedRoute } from '../protocol/agent-settings.js';

const defaultDelayMs = 60_000;
const longestDelayMs = 1_800_000;
const defaultWaitMs = 86_400_000;

interface Spent {
  until: number;
  /** In a row. */
  refusals: number;
}

/** How long a step may wait for a route's quota, in all. */
export function longestWaitMs({ quotaWaitMs = defaultWaitMs }: AgentRoute): number {
  return quotaWaitMs;
}

/** When to ask again: at the reset time that the agent gave, or else after a delay that doubles. */
export function afterOneMore(earlier: Spent | undefined, now: number, firstDelayMs: number, resetsAt = 0): Spent {
  // Turns that were under way together are refused together, and one that was refused long ago says nothing of now.
  const isStanding = earlier !== undefined && earlier.until > now && earlier.until - now <= longestDelayMs;
  const before = earlier && now - earlier.until < longestDelayMs ? earlier.refusals : 0;
  const delayMs = Math.min(firstDelayMs * 2 ** before, Math.max(firstDelayMs, longestDelayMs));
  const backedOff = isStanding ? earlier : { until: now + delayMs, refusals: before + 1 };
  return resetsAt > now ? { until: Math.ceil(resetsAt), refusals: 0 } : backedOff;
}

/** Inside a write. Returns when to ask again. */
export function noteRefusal(core: Core, route: NamedRoute, now: number, resetsAt?: number): number {
  const spent = afterOneMore(rowOf(core, route.name), now, route.quotaDelayMs ?? defaultDelayMs, resetsAt);
  core.ledger.run('DELETE FROM spent_routes WHERE until < ?', now - longestQuotaWaitMs);
  core.ledger.run('REPLACE INTO spent_routes VALUES (:name, :until, :refusals)', { name: route.name, ...spent });
  return spent.until;
}

/** Undefined unless that time is still to come. */
export function spentUntil(core: Core, route: string): number | undefined {
  const until = rowOf(core, route)?.until ?? 0;
  return until > core.clock.now() ? until : undefined;
}

/** Inside a write. */
export function forgetRefusals({ ledger }: Core, route: string): void {
  ledger.run('DELETE FROM spent_routes WHERE name = ?', route);
}

function rowOf({ ledger }: Core, route: string): Spent | undefined {
  return ledger.get<Spent>('SELECT until, refusals FROM spent_routes WHERE name = ?', route);
}
