import type { Command } from 'commander';
import { readPlan } from '../../client/read-plan.js';
import { nextCommands, sections } from '../../display/format.js';
import { describeOutcome, describeTask, eventRow } from '../../display/runs.js';
import type { Extensions } from '../../protocol/records.js';
import type { TaskRecords } from '../../protocol/tasks.js';
import { action } from '../context.js';
import { mutating, paged, revisionOf, withExtend } from '../options.js';

export function addTasks(program: Command): void {
  const tasks = program.command('tasks').description('A revisioned plan, its attempts and its evidence');

  mutating(tasks, 'create <session>')
    .description('Give a session its task')
    .requiredOption('--plan <file>', 'the plan, in YAML or JSON')
    .action(
      action(async (cli, session_id: string, options: { plan: string }) => {
        cli.print(await cli.mutate('tasks.create', { session_id, plan: await readPlan(options.plan) }), describe);
      }),
    );

  tasks
    .command('inspect <task>')
    .description('Show a task as it is now')
    .action(action(async (cli, task_id: string) => cli.print(await cli.query('tasks.inspect', { task_id }), describe)));

  paged(tasks, 'history <task>')
    .description("List a task's events, newest first")
    .action(
      action(async (cli, task_id: string, { offset }: { offset?: number }) => {
        const page = await cli.query('tasks.history', { task_id, offset });
        cli.printPage(page, 'There are no events.', ['SEQ', 'AT', 'EVENT', 'OF', 'DETAILS'], eventRow);
      }),
    );

  mutating(tasks, 'revise <task>')
    .description("Replace a task's plan. A job that was bound to the old one is blocked")
    .requiredOption('--plan <file>', 'the new plan')
    .requiredOption(...revisionOf('task'))
    .action(
      action(async (cli, task_id: string, { plan, revision }: { plan: string; revision: number }) => {
        cli.print(await cli.mutate('tasks.revise', { task_id, revision, plan: await readPlan(plan) }), describe);
      }),
    );

  mutating(tasks, 'cancel <task>')
    .description('Cancel a task, with its job and occurrence')
    .option(...revisionOf('task'))
    .action(
      action(async (cli, task_id: string, { revision }: { revision?: number }) => {
        cli.print(await cli.mutate('tasks.cancel', { task_id, revision }), describe);
      }),
    );

  addRecoveryControls(tasks);
}

function addRecoveryControls(tasks: Command): void {
  withExtend(mutating(tasks, 'continue <task>'))
    .description('Make a new attempt at the step that stopped, on the root as it is now')
    .option('--text <text>', 'add an instruction for the agent')
    .requiredOption(...revisionOf('task'))
    .action(
      action(async (cli, task_id: string, options: { revision: number; extend?: Extensions; text?: string }) => {
        const { revision, extend, text } = options;
        cli.print(await cli.mutate('tasks.continue', { task_id, revision, extend, text }), describe);
      }),
    );

  withExtend(mutating(tasks, 'verify <task>'))
    .description('Run the acceptance checks again, on the same result')
    .option(...revisionOf('task'))
    .action(
      action(async (cli, task_id: string, { revision, extend }: { revision?: number; extend?: Extensions }) => {
        cli.print(await cli.mutate('tasks.verify', { task_id, revision, extend }), describe);
      }),
    );

  mutating(tasks, 'finish <task>')
    .description('End a stopped task as succeeded_with_exception, recording what was missing')
    .requiredOption('--exception-reason <text>', 'why the missing evidence is acceptable')
    .option(...revisionOf('task'))
    .action(
      action(async (cli, task_id: string, options: { revision?: number; exceptionReason: string }) => {
        const params = { task_id, revision: options.revision, exception_reason: options.exceptionReason };
        cli.print(await cli.mutate('tasks.finish', params), describe);
      }),
    );
}

function describe({ task, occurrence }: TaskRecords): string {
  const isUnbound = task.state === 'pending' && !task.job_id;
  return sections(
    describeTask(task),
    occurrence && describeOutcome(occurrence),
    isUnbound && nextCommands([`sal jobs create ${task.id} --revision ${task.revision}`]),
  );
}
