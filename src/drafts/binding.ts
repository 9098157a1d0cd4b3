import { digestOf } from '../base/digest.js';
import { SalError } from '../base/errors.js';
import type { Core } from '../core/core.js';
import { writeFiles } from '../core/required-files.js';
import { accountEnvironment, definingEnvironment } from '../executors/environment.js';
import { pathTargets } from '../executors/search-path.js';
import type { BindingChoices } from '../protocol/jobs.js';
import { hasSetup, layerPathsOf, type Plan } from '../protocol/plan.js';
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
import { describeScopeChanges, resolveScope, scopeChanges } from './scope.js';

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
    only: plan.only,
    deliverables: plan.deliverables,
    keyFiles: plan.caches?.flatMap((cache) => cache.key_files),
    searchPath: hasSetup(plan) ? undefined : searchPathOf(plan, scope, environment),
    isMirrored: scope.executor.engine === 'bubblewrap',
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

export function requireUnchangedScope(core: Core, binding: Binding, plan: Plan): void {
  core.readiness.require();
  const changes = scopeChanges(binding, plan, core.settings.current);
  if (changes.length > 0) {
    const hint = 'Undo the change, or prepare a fresh task and job.';
    throw new SalError('scope_changed', describeScopeChanges(changes), hint, { changes: changes.slice(0, 32) });
  }
}
