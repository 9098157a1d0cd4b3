import { formatBytes, formatCount } from '../base/quantities.js';
import { commandText } from '../base/shell-words.js';
import { stepText } from '../base/step-text.js';
import type { Plan } from '../protocol/plan.js';
import type { Binding, Job } from '../protocol/records.js';
import { fields, sections, stateCell, table } from './format.js';

export function describeJob(job: Job): string {
  return fields({
    Job: job.id,
    Name: job.name,
    Revision: job.revision,
    State: stateCell(job),
    Task: job.task_id,
    Session: job.session_id,
    Occurrence: job.occurrence_id,
    Binding: job.binding_digest,
  });
}

export function describeBinding(binding: Binding): string {
  const { plan, workspace, executor, connector, environment, max_steps, compact } = binding;
  const size = `${formatCount(workspace.files, 'file')}, ${formatBytes(workspace.bytes)}`;
  return sections(
    fields({
      Source: workspace.source,
      Capture: workspace.tree_digest && `${workspace.tree_digest} (${size})`,
      Executor: JSON.stringify(executor),
      Agent: JSON.stringify(binding.agent),
      Policy: JSON.stringify(binding.policy),
      'Also allowed': JSON.stringify(binding.allow),
      'Daily cap': JSON.stringify(binding.daily_cap),
      Connector: connector && JSON.stringify(connector),
      Commit: workspace.commit,
      PATH: environment.PATH,
      'Step bound': max_steps,
      Compaction: compact ? 'on' : 'off',
    }),
    describePlan(plan),
  );
}

export function describePlan(plan: Plan): string {
  const rows = [
    ...(plan.caches ?? []).map(({ path, fill }) => ['cache', path, commandText(fill)]),
    ...(plan.carry ?? []).map((path) => ['carry', null, path]),
    ...(['setup', 'when'] as const).flatMap((kind) => (plan[kind] ? [[kind, null, commandText(plan[kind])]] : [])),
    ...plan.steps.map((step) => ['step', step.key, stepText(step)]),
    ...plan.acceptance.map(({ key, command }) => ['check', key, commandText(command)]),
    ...plan.deliverables.map((path) => ['deliverable', null, path]),
    ...(plan.outputs ?? []).map((pattern) => ['output', null, pattern]),
    ...plan.protect.map((pattern) => ['protect', null, pattern]),
    ...(plan.only ?? []).map((pattern) => ['only', null, pattern]),
    ...(['verify', 'model', 'on_quota', 'report'] as const).flatMap((field) =>
      plan[field] ? [[field, null, plan[field]]] : [],
    ),
  ];
  return table(['PLAN', 'KEY', 'WHAT'], rows);
}
