import type { Settings } from '../../core/settings/schema.js';
import { mostTtlSeconds } from '../../protocol/queue.js';

type Jobs = Settings['jobs'];

export interface ActionTerms {
  id: string;
  expectedDurationSeconds?: number;
  defaultPriority?: number;
}

export function resolveTtl(action: ActionTerms, jobs: Jobs, flag?: number): number {
  const base = action.expectedDurationSeconds ?? jobs.ttlSeconds;
  const computed = Math.max(Math.round(base * jobs.graceMultiplier), jobs.minimumTtlSeconds);
  return flag ?? settingFor(action, jobs.perActionTtl) ?? Math.min(computed, mostTtlSeconds);
}

export function resolvePriority(action: ActionTerms, jobs: Jobs, flag?: number): number {
  return flag ?? settingFor(action, jobs.perActionPriority) ?? action.defaultPriority ?? 0;
}

function settingFor({ id }: ActionTerms, byAction: Record<string, number>): number | undefined {
  return Object.hasOwn(byAction, id) ? byAction[id] : undefined;
}
