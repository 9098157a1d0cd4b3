import { SalError } from '../base/errors.js';
import { shortened } from '../base/shortened.js';
import type { Settings } from '../core/settings/schema.js';
import { agentPolicy, agentRoute } from '../protocol/agent-settings.js';
import { connector as connectorSchema } from '../protocol/effects.js';
import { executorProfile } from '../protocol/executor-profile.js';
import { hasAgentStep, type Plan } from '../protocol/plan.js';
import type { Binding, Scope } from '../protocol/records.js';

interface Names {
  executor: string;
  connector?: string;
  agent?: string;
  policy?: string;
}

/** Resolves the names in a plan to the values that settings give them. */
export function resolveScope(plan: Plan, settings: Settings): Scope {
  const { executor, connector, agent = '', policy } = plan;
  return resolveNames({ executor, connector, ...(hasAgentStep(plan) && { agent, policy }) }, settings);
}

function resolveNames({ executor, connector, agent, policy = 'default' }: Names, settings: Settings): Scope {
  return {
    executor: { name: executor, ...named('executor', settings.executors, executor) },
    ...(connector && { connector: { name: connector, ...named('connector', settings.connectors, connector) } }),
    ...(agent !== undefined && {
      agent: { name: agent, ...named('agent', settings.agents, agent) },
      policy: { name: policy, ...named('policy', settings.policies, policy) },
    }),
  };
}

function namesIn({ executor, connector, agent, policy }: Scope): Names {
  return { executor: executor.name, connector: connector?.name, agent: agent?.name, policy: policy?.name };
}

function named<Value>(kind: string, entries: Record<string, Value>, name: string): Value {
  const value = Object.hasOwn(entries, name) ? entries[name] : undefined;
  if (value === undefined) {
    const hint = `Settings have: ${Object.keys(entries).join(', ') || 'none'}.`;
    throw new SalError('invalid_input', `There is no ${kind} named "${name}" in settings.`, hint);
  }
  return value;
}

/** Whether settings still have an entry for each name in a scope. */
export function isResolvable(scope: Scope, settings: Settings): boolean {
  try {
    return Boolean(resolveNames(namesIn(scope), settings));
  } catch {
    return false;
  }
}

/** How the present plan and settings differ from what was bound, field by field. Empty if they don't. */
export function scopeChanges(binding: Scope & Pick<Binding, 'plan'>, plan: Plan, settings: Settings): string[] {
  return [
    ...differences('plan', binding.plan, plan),
    ...changesTo(binding, () => resolveScope(binding.plan, settings)),
  ];
}

/** The same for settings alone, which needs no plan. */
export function settingChanges(scope: Scope, settings: Settings): string[] {
  return changesTo(scope, () => resolveNames(namesIn(scope), settings));
}

function changesTo(bound: Scope, present: () => Scope): string[] {
  try {
    return differences('', boundScope(bound), present());
  } catch (error) {
    return [SalError.from(error).message];
  }
}

/** Read through today's schemas, so that a field which a newer build adds is compared with its default. */
function boundScope({ connector, executor, agent, policy }: Scope): Scope {
  return {
    executor: reread(executorProfile, executor),
    connector: connector && reread(connectorSchema, connector),
    agent: agent && reread(agentRoute, agent),
    policy: policy && reread(agentPolicy, policy),
  };
}

function reread<Entry>(schema: { parse(value: unknown): Entry }, { name, ...entry }: { name: string }) {
  return { name, ...schema.parse(entry) };
}

/** Names each field that differs between two JSON values. */
export function differences(path: string, bound: unknown, present: unknown): string[] {
  if (isComposite(bound) && isComposite(present)) {
    const fields = [...new Set([...Object.keys(bound), ...Object.keys(present)])];
    return fields.flatMap((field) => differences(path ? `${path}.${field}` : field, bound[field], present[field]));
  }
  return (bound ?? null) === (present ?? null) ? [] : [`${path} was ${brief(bound)} and is now ${brief(present)}.`];
}

function isComposite(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}

function brief(value: unknown): string {
  return shortened(JSON.stringify(value) ?? 'unset', 80);
}

export function describeScopeChanges(changes: string[]): string {
  return `The scope changed after it was reviewed: ${changes.slice(0, 8).join(' ')}`;
}
