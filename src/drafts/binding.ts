import { digestOf } from '../base/digest.js';
import { SalError } from '../base/errors.js';
import type { Core } from '../core/core.js';
import { writeFiles } from '../core/required-files.js';
import type { Settings } from '../core/settings/schema.js';
import { accountEnvironment, definingEnvironment } from '../executors/environment.js';
import { pathTargets } from '../executors/search-path.js';
import { agentPolicy, agentRoute } from '../protocol/agent-settings.js';
import { connector as connectorSchema } from '../protocol/effects.js';
import { executorProfile } from '../protocol/executor-profile.js';
import type { BindingChoices } from '../protocol/jobs.js';
import { hasAgentStep, hasSetup, layerPathsOf, type Plan } from '../protocol/plan.js';
import type { Binding, BoundWorkspace, Scope } from '../protocol/records.js';
import { presentSecrets } from '../storage/secrets-file.js';
import type { Origin } from '../workspace/captured.js';
import { isWithin } from '../workspace/file-names.js';
import type { FileOptions } from '../workspace/file-threads.js';
import { ruleForPath } from '../workspace/ignore-rules.js';
import { bindingWarnings } from './binding-warnings.js';
import { withCommit } from './captured-commit.js';
import { limitWarnings } from './limit-warnings.js';
import { proveScope, secretsOf } from './prove-scope.js';
import { requireRoles } from './roles.js';

/** Resolves the names in a plan to the values that settings give them. */
export function resolveScope(plan: Plan, settings: Settings): Scope {
  const { agent = '', policy = 'default' } = plan;
  return {
    executor: { name: plan.executor, ...named('executor', settings.executors, plan.executor) },
    ...(plan.connector && {
      connector: { name: plan.connector, ...named('connector', settings.connectors, plan.connector) },
    }),
    ...(hasAgentStep(plan) && {
      agent: { name: agent, ...named('agent', settings.agents, agent) },
      policy: { name: policy, ...named('policy', settings.policies, policy) },
    }),
  };
}

function named<Value>(kind: string, entries: Record<string, Value>, name: string): Value {
  const value = Object.hasOwn(entries, name) ? entries[name] : undefined;
  if (value === undefined) {
    const hint = `Settings have: ${Object.keys(entries).join(', ') || 'none'}.`;
    throw new SalError('invalid_input', `There is no ${kind} named "${name}" in settings.`, hint);
  }
  return value;
}

export interface CaptureRequest {
  source: string;
  plan: Plan;
  /** The job's, in which git is found. */
  environment: Record<string, string>;
  /** The directory that `source` is a checkout of, if it is one. */
  home?: string;
  /** The commit of that checkout. */
  checkedOut?: string;
}

/** Captures a source directory as a plan asks. */
export async function captureWorkspace(core: Core, what: CaptureRequest, watching?: FileOptions) {
  const { source, plan, home = source } = what;
  const environment = { ...accountEnvironment(), ...what.environment };
  const scope = resolveScope(plan, core.settings.current);
  const request = {
    source,
    home,
    ...plan.workspace,
    exclude: leftOutOf(plan),
    protect: plan.protect.filter((pattern) => !layerPathsOf(plan).some((path) => isWithin(path, pattern))),
    keyFiles: plan.caches?.flatMap((cache) => cache.key_files),
    searchPath: hasSetup(plan) ? undefined : searchPathOf(plan, scope, environment),
    isMirrored: scope.executor.engine !== 'process',
    environment,
    secrets: presentSecrets(core.paths.state, secretsOf(plan, scope)),
    limits: core.settings.current.workspace,
  };
  const { capture, commit, warnings } = await withCommit(core, { ...what, environment, exclude: request.exclude }, () =>
    writeFiles(core, 'capture', request, watching),
  );
  const { digest, times, files, bytes, git } = capture;
  const workspace: BoundWorkspace = { source: home, tree_digest: digest, times, commit, git, files, bytes };
  // The hold passes to the value that `createJob` will be given.
  core.holds.keepCapture(workspace, digest, times);
  core.holds.recorded(capture);
  return { workspace, warnings: [...capture.warnings, ...warnings] };
}

/** Captures the source and binds it, with a plan and all that settings decide about it. */
export async function bind(
  core: Core,
  definition: { source: string; plan: Plan; choices: BindingChoices },
  watching?: FileOptions,
): Promise<{ binding: Binding; warnings: string[] }> {
  const { source, plan, choices } = definition;
  core.readiness.require();
  const scope = resolveScope(plan, core.settings.requireValid());
  await proveScope(core, plan, scope, source);
  const environment = definingEnvironment(choices.environment);
  const { workspace, warnings } = await captureWorkspace(core, { source, plan, environment }, watching);
  await requireRoles(core, workspace, plan);
  const binding = bindingOf(plan, scope, workspace, choices);
  return { binding, warnings: [...limitWarnings(plan), ...bindingWarnings(binding), ...warnings] };
}

/** A binding's capture, as the work on files takes it. Undefined for work in the source itself. */
export function originOf({ plan, workspace: { tree_digest, times, source, git } }: Binding): Origin | undefined {
  const exclude = [...plan.workspace.exclude, ...layerPathsOf(plan).map(ruleForPath)];
  return tree_digest === null ? undefined : { artifact: tree_digest, times, source, exclude, git };
}

/** A cache comes from its fill alone. A carried path is captured, because the first run starts from the source's. */
function leftOutOf({ workspace, caches = [] }: Plan): string[] {
  return [...workspace.exclude, ...caches.map(({ path }) => ruleForPath(path))];
}

/** `choices` may be an earlier binding, which knows where links on its PATH led that have gone since. */
export function bindingOf(
  plan: Plan,
  scope: Scope,
  workspace: BoundWorkspace,
  choices: BindingChoices & Pick<Binding, 'path_targets'>,
): Binding {
  const environment = definingEnvironment(choices.environment);
  return {
    version: 1,
    plan,
    plan_digest: digestOf(plan),
    workspace,
    ...scope,
    environment,
    path_targets: pathTargets(searchPathOf(plan, scope, environment), choices.path_targets),
    max_steps: choices.max_steps ?? plan.steps.length,
    compact: choices.compact,
    allow: choices.allow,
    daily_cap: choices.daily_cap,
  };
}

function searchPathOf(plan: Plan, { executor }: Scope, environment: Record<string, string>): string | undefined {
  return plan.env.PATH ?? executor.env.PATH ?? environment.PATH;
}

/** How the present plan and settings differ from what was bound, field by field. Empty if they don't. */
export function scopeChanges(binding: Scope & Pick<Binding, 'plan'>, plan: Plan, settings: Settings): string[] {
  const changes = differences('plan', binding.plan, plan);
  try {
    return [...changes, ...differences('', boundScope(binding), resolveScope(binding.plan, settings))];
  } catch (error) {
    return [...changes, SalError.from(error).message];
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
  const text = JSON.stringify(value) ?? 'unset';
  return text.length > 80 ? `${text.slice(0, 79)}…` : text;
}

export function describeScopeChanges(changes: string[]): string {
  return `The scope changed after it was reviewed: ${changes.slice(0, 8).join(' ')}`;
}

export function requireUnchangedScope(core: Core, binding: Binding, plan: Plan): void {
  core.readiness.require();
  const changes = scopeChanges(binding, plan, core.settings.current);
  if (changes.length > 0) {
    const hint = 'Undo the change, or prepare a fresh task and job.';
    throw new SalError('scope_changed', describeScopeChanges(changes), hint, { changes: changes.slice(0, 32) });
  }
}
