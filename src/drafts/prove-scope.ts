import type { Core } from '../core/core.js';
import { confinementOf, proveExecutor } from '../executors/engines.js';
import type { Plan } from '../protocol/plan.js';
import type { Scope } from '../protocol/records.js';
import { secretValues } from '../storage/secrets-file.js';

/** The secrets that a job's steps and checks, its agent or its connector are given. */
export function secretsOf(plan: Plan, { agent, connector }: Scope): string[] {
  return [...(plan.secrets ?? []), ...(agent?.secrets ?? []), ...(connector?.secrets ?? [])];
}

/** Before admission: refuses a scope that this host can't provide. */
export async function proveScope({ paths }: Core, plan: Plan, scope: Scope, source: string): Promise<void> {
  secretValues(paths.state, secretsOf(plan, scope));
  await proveExecutor(scope.executor, confinementOf(paths, paths.scratch, source));
}
