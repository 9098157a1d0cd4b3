import type { Command } from 'commander';
import { type PlanFile, planFileOf } from '../../base/plan-file.js';
import { sections } from '../../display/format.js';
import { describeChanges, describeWithCommands } from '../../display/schedules.js';
import { action, type Context } from '../context.js';
import { ensureDaemon } from '../ensure-daemon.js';
import { mutating, revisionOf, splitAtDashes, usageError } from '../options.js';
import { noteWhatIsLeftOut } from '../outer-repository.js';
import { planFrom, sourceOf, withBindingOptions, withOptions, withPlanOptions } from '../plan-input.js';
import { requireSource, type TemplateOptions, templateFrom, withTemplateOptions } from '../template-input.js';
import { changedSchedule, scheduleFrom, timingChoices } from '../timing-input.js';
import { networkVariables, warnOfUnpassed } from '../unpassed-variables.js';

export function addTemplateCommands(schedules: Command): void {
  withPlanOptions(withTemplateOptions(mutating(schedules, 'add [plan...]')))
    .usage('[options] (PLAN | -- COMMAND…)')
    .description('Run a plan or a command on a schedule')
    .requiredOption('--name <name>', 'the name that the schedule answers to')
    .action(
      action(async (cli, operands: string[], options: TemplateOptions & { name: string }) => {
        const plan = await planFrom(operands, options);
        const schedule = await scheduleFrom(options);
        if (schedule === undefined) {
          throw usageError(`Say when it runs, with ${timingChoices}.`);
        }
        if (splitAtDashes(operands).commandLine.length > 0) {
          requireSource(options);
        }
        await ensureDaemon(cli);
        const reply = await cli.mutate('schedules.add', {
          cwd: sourceOf(options),
          plan,
          plan_file: planFileIn(operands) ?? undefined,
          name: options.name,
          schedule: schedule ?? undefined,
          ...templateFrom(options),
        });
        cli.warn(reply.warnings);
        if (['frozen', 'live'].includes(reply.definition.source)) {
          noteWhatIsLeftOut(cli, sourceOf(options));
        }
        const variables = networkVariables();
        if (variables.length > 0) {
          const { binding } = await cli.query('schedules.inspect', { definition_id: reply.definition.id });
          warnOfUnpassed(cli, variables, binding);
        }
        cli.print(reply, describeWithCommands);
      }),
    );

  withBindingOptions(withTemplateOptions(mutating(schedules, 'create <task>')))
    .description('Make a template of an unstarted task. Without a timing, it runs only when asked')
    .requiredOption(...revisionOf('task'))
    .option('--name <name>', 'the name that the schedule answers to')
    .action(
      action(async (cli, task_id: string, options: TemplateOptions & { revision: number; name?: string }) => {
        const { revision, name } = options;
        const reply = await cli.mutate('schedules.create', {
          task_id,
          revision,
          name,
          schedule: (await scheduleFrom(options)) ?? undefined,
          ...templateFrom(options),
        });
        cli.warn(reply.warnings);
        cli.print(reply, describeWithCommands);
      }),
    );

  withPlanOptions(withTemplateOptions(mutating(schedules, 'replace <schedule> [plan...]')))
    .usage('[options] SCHEDULE [PLAN | -- COMMAND…]')
    .description('Capture and bind a schedule afresh, under its name and history. What you leave out stays as it is')
    .option(...revisionOf('schedule'))
    .option('--dry-run', 'only show how the binding would differ')
    .action(
      action(async (cli, definition_id: string, operands: string[], options: ReplaceOptions) => {
        const { revision, dryRun } = options;
        const hasNewPlan = operands.length > 0 || options.prompt !== undefined;
        const plan = hasNewPlan
          ? await planFrom(operands, options)
          : withOptions(await presentPlan(cli, definition_id), options);
        const cwd = options.cwd === undefined ? undefined : sourceOf(options);
        const reply = await cli.mutate('schedules.replace', {
          definition_id,
          revision,
          cwd,
          plan,
          plan_file: hasNewPlan ? planFileIn(operands) : undefined,
          dry_run: dryRun,
          schedule: await changedSchedule(cli, definition_id, options),
          ...templateFrom(options),
        });
        cli.warn(reply.warnings);
        cli.print(reply, () =>
          sections(describeChanges(reply.changes), dryRun ? 'Nothing was replaced.' : describeWithCommands(reply)),
        );
      }),
    );
}

async function presentPlan(cli: Context, definition_id: string) {
  const { plan } = (await cli.query('schedules.inspect', { definition_id })).binding;
  if (plan.steps.length === 0) {
    throw usageError("The ledger's record of this schedule's template is damaged, so give its plan or command again.");
  }
  return plan;
}

type ReplaceOptions = TemplateOptions & { revision?: number; dryRun?: boolean };

/** Null for a plan that is spelt out on the command line. */
function planFileIn(operands: string[]): PlanFile | null {
  const [file] = splitAtDashes(operands).named;
  return (file !== undefined && planFileOf(file)) || null;
}
