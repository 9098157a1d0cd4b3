import { executorProfile } from '../protocol/executor-profile.js';
import { type Plan, planFile } from '../protocol/plan.js';
import type { Binding } from '../protocol/records.js';

/** What a reply shows in place of a damaged plan, so that it keeps its shape. It is never run. */
export function blankPlan(): Plan {
  return { ...planFile.parse({ steps: [{}] }), steps: [], acceptance: [] };
}

/** What a reply shows in place of a damaged binding. It is never run. */
export function blankBinding(source: string): Binding {
  return {
    version: 1,
    plan: blankPlan(),
    plan_digest: '',
    workspace: { source, tree_digest: null, files: 0, bytes: 0 },
    executor: { name: 'unknown', ...executorProfile.parse({}) },
    environment: {},
    max_steps: 0,
    compact: false,
  };
}
