import { type Command, Option } from 'commander';
import { sections } from '../../display/format.js';
import { describeChanges, describeWithCommands } from '../../display/schedules.js';
import type { OnFailure } from '../../protocol/schedules.js';
import { action, type Context } from '../context.js';
import { ensureDaemon } from '../ensure-daemon.js';
import { mutating, splitAtDashes, usageError, wholeNumber } from '../options.js';
import {
  bindingChoices,
  type PlanOptions,
  planFrom,
  sourceOf,
  withBindingOptions,
  withOptions,
  withPlanOptions,
} from '../plan-input.js';
import {
  changedSchedule,
  scheduleFrom,
  type TimingOptions,
  timingChoices,
  withTimingOptions,
} from '../timing-input.js';
import { networkVariables, warnOfUnpassed } from '../unpassed-variables.js';

interface TemplateOptions extends PlanOptions, TimingOptions {
  source?: string;
  onFailure?: OnFailure;
  onInterrupt?: OnFailure;
}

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
        if (!options.source && splitAtDashes(operands).commandLine.length > 0) {
          const hint =
            '`--source in-place` runs it in the directory itself, as cron does. ' +
            'With `live`, `git:REF` or `frozen`, what it writes stays in a private copy until `sal apply`.';
          throw usageError('Say where the command works, with --source.', hint);
        }
        await ensureDaemon(cli);
        const reply = await cli.mutate('schedules.add', {
          cwd: sourceOf(options),
          plan,
          name: options.name,
          schedule: schedule ?? undefined,
          ...templateFrom(options),
        });
        cli.warn(reply.warnings);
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
    .requiredOption('--revision <n>', 'the revision of the task that you reviewed', wholeNumber)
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
    .option('--revision <n>', 'the revision of the schedule that you reviewed', wholeNumber)
    .option('--dry-run', 'only show how the binding would differ')
    .action(
      action(async (cli, definition_id: string, operands: string[], options: ReplaceOptions) => {
        const { revision, dryRun } = options;
        const plan =
          operands.length > 0 || options.prompt !== undefined
            ? await planFrom(operands, options)
            : withOptions(await presentPlan(cli, definition_id), options);
        const cwd = options.cwd === undefined ? undefined : sourceOf(options);
        const reply = await cli.mutate('schedules.replace', {
          definition_id,
          revision,
          cwd,
          plan,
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

function withTemplateOptions(command: Command): Command {
  const onFailure = new Option('--on-failure <policy>', 'hold the schedule for you, or close the run (default: hold)');
  const onInterrupt = new Option(
    '--on-interrupt <policy>',
    'the same, for a run that a reboot or crash cuts short (default: hold)',
  );
  return withTimingOptions(command)
    .option('--source <mode>', 'what each run works on: frozen, live, git:REF or in-place (default for a plan: frozen)')
    .addOption(onFailure.choices(['hold', 'close']))
    .addOption(onInterrupt.choices(['hold', 'close']));
}

function templateFrom(options: TemplateOptions) {
  const { source, onFailure, onInterrupt } = options;
  return { source, on_failure: onFailure, on_interrupt: onInterrupt, ...bindingChoices(options) };
}
