import * as z from '../base/zod.js';
import { label, offset, type Page, positive, query } from './method.js';
import type { AgentUsage } from './records.js';

export const usageGroups = ['day', 'schedule', 'model'] as const;

/** `tokens` never includes the cache reads here, whether or not they were charged. */
export interface UsageSum extends Pick<AgentUsage, 'tokens' | 'cost_usd' | 'cache_reads'> {
  turns: number;
}

/** Each is null where the sums are not split by it. So are the schedule of single runs, and a model that had no name. */
export type UsageRow = Record<(typeof usageGroups)[number], string | null> & UsageSum;

export const usageMethods = {
  /** What agents have used in the last `days` calendar days, the latest day first. */
  'usage.list': query({
    offset,
    by: z
      .array(z.enum(usageGroups))
      .min(1)
      .default([...usageGroups]),
    days: positive.max(400).default(30),
    schedule: label.optional(),
  }).returns<Page<UsageRow> & { total: UsageSum }>(),
};
