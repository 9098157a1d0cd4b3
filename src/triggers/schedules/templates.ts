import { SalError } from '../../base/errors.js';
import { unattendedWarnings } from '../../base/mac-access.js';
import type { Core } from '../../core/core.js';
import { bindingOf } from '../../drafts/binding.js';
import { bindingWarnings } from '../../drafts/binding-warnings.js';
import { publishesToBranch } from '../../drafts/captured-commit.js';
import { limitWarnings } from '../../drafts/limit-warnings.js';
import { proveScope } from '../../drafts/prove-scope.js';
import { requireRoles } from '../../drafts/roles.js';
import { differences, resolveScope } from '../../drafts/scope.js';
import { definingEnvironment } from '../../executors/environment.js';
import type { BindingChoices } from '../../protocol/jobs.js';
import type { Plan } from '../../protocol/plan.js';
import type { Binding, BoundWorkspace } from '../../protocol/records.js';
import type { OnFailure } from '../../protocol/schedules.js';
import type { FileOptions } from '../../workspace/file-threads.js';
import type { Template } from './definitions.js';
import { captureSource } from './sources.js';

export interface TemplateRequest {
  cwd: string;
  plan: Plan;
  source: string;
  on_failure: OnFailure;
  on_interrupt?: OnFailure;
  choices: BindingChoices & Pick<Binding, 'path_targets'>;
}

export async function makeTemplate(core: Core, request: TemplateRequest, watching: FileOptions) {
  const { cwd, plan, source, on_failure, on_interrupt } = request;
  const { path_targets, ...choices } = request.choices;
  if (source === 'in-place') {
    requireNoNeedOfCapture(core, plan);
  }
  core.readiness.require();
  const scope = resolveScope(plan, core.settings.requireValid());
  await proveScope(core, plan, scope, cwd);
  const { workspace, warnings } = await templateWorkspace(core, request, watching);
  const template: Template = {
    binding: bindingOf(plan, scope, workspace, request.choices),
    source,
    on_failure,
    on_interrupt,
    choices,
  };
  const ofCopy = source === 'in-place' ? [] : bindingWarnings(template.binding);
  const ofMac = await unattendedWarnings(source === 'frozen' ? undefined : cwd, scope.agent);
  return { template, warnings: [...limitWarnings(plan), ...ofCopy, ...ofMac, ...warnings] };
}

function requireNoNeedOfCapture(core: Core, plan: Plan): void {
  const needs = {
    '`protect`': plan.protect.length > 0,
    '`only`': plan.only,
    '`verify: clean`': plan.verify,
    '`caches`': plan.caches?.length,
    '`carry`': plan.carry?.length,
    'The git-branch connector': publishesToBranch(core, plan),
  };
  const [need] = Object.entries(needs).find(([, isUsed]) => isUsed) ?? [];
  if (need) {
    const message = `${need} needs a capture to compare with, and in place there is none.`;
    throw new SalError('invalid_input', message, 'Leave it out, or use `--source live`.');
  }
}

/** A source that is captured for each occurrence is captured once now too, so that a problem shows while someone looks. */
async function templateWorkspace(
  core: Core,
  { cwd, plan, source, choices }: TemplateRequest,
  watching: FileOptions,
): Promise<{ workspace: BoundWorkspace; warnings: string[] }> {
  const uncaptured = { source: cwd, tree_digest: null, files: 0, bytes: 0 };
  if (source === 'in-place') {
    await requireRoles(core, uncaptured, plan);
    return { workspace: uncaptured, warnings: [] };
  }
  const environment = definingEnvironment(choices.environment);
  const captured = await captureSource(core, { mode: source, directory: cwd, plan, environment }, watching);
  await requireRoles(core, captured.workspace, plan);
  return source === 'frozen' ? captured : { workspace: uncaptured, warnings: captured.warnings };
}

export function templateChanges(earlier: Template, later: Template): string[] {
  const reviewed = ({
    binding: { plan_digest, path_targets, ...binding },
    source,
    on_failure,
    on_interrupt = 'hold',
  }: Template) => ({
    ...binding,
    source,
    on_failure,
    on_interrupt,
  });
  return differences('', reviewed(earlier), reviewed(later));
}
