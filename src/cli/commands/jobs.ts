import type { Command } from 'commander';
import { formatTime, nextCommands, sections, stateCell } from '../../display/format.js';
import { describeBinding, describeJob } from '../../display/jobs.js';
import { commandsFor, describeOutcome, describeRun } from '../../display/runs.js';
import type { Job } from '../../protocol/records.js';
import { action } from '../context.js';
import { mutating, paged, revisionOf } from '../options.js';
import { type BindingOptions, bindingChoices, withBindingOptions } from '../plan-input.js';

export function addJobs(program: Command): void {
  const jobs = program.command('jobs').description('A task bound to all that was reviewed, and triggered once');

  withBindingOptions(mutating(jobs, 'create <task>'))
    .description("Capture the task's directory and bind it. The job stays idle")
    .requiredOption(...revisionOf('task'))
    .option('--name <name>', 'the name shown in lists')
    .action(
      action(async (cli, task_id: string, options: BindingOptions & { revision: number; name?: string }) => {
        const { revision, name } = options;
        const reply = await cli.mutate('jobs.create', { task_id, revision, name, ...bindingChoices(options) });
        cli.warn(reply.warnings);
        cli.print(reply, ({ job }) => sections(describeJob(job), nextCommands(triggerCommand(job))));
      }),
    );

  paged(jobs, 'list')
    .description('List jobs, newest first')
    .action(
      action(async (cli, { offset }: { offset?: number }) => {
        const headings = ['JOB', 'REVISION', 'STATE', 'OCCURRENCE', 'CREATED', 'NAME'];
        cli.printPage(await cli.query('jobs.list', { offset }), 'There are no jobs.', headings, (job) => [
          job.id,
          job.revision,
          stateCell(job),
          job.occurrence_id,
          formatTime(job.created_at),
          job.name,
        ]);
      }),
    );

  jobs
    .command('inspect <job>')
    .description('Show a job as it is now, with its whole binding')
    .action(
      action(async (cli, job_id: string) => {
        cli.print(await cli.query('jobs.inspect', { job_id }), ({ job, binding, occurrence }) =>
          sections(
            describeJob(job),
            describeBinding(binding),
            nextCommands(occurrence ? commandsFor(occurrence) : triggerCommand(job)),
          ),
        );
      }),
    );

  mutating(jobs, 'run <job>')
    .description('Trigger a job. The same key returns the same occurrence')
    .requiredOption('--key <key>', 'the name of this one deliberate run')
    .requiredOption(...revisionOf('job'))
    .action(
      action(async (cli, job_id: string, { key, revision }: { key: string; revision: number }) => {
        cli.print(await cli.mutate('jobs.run', { job_id, key, revision }), ({ occurrence }) =>
          describeOutcome(occurrence),
        );
      }),
    );

  jobs
    .command('occurrence <run>')
    .description('Show an occurrence as it is now')
    .action(
      action(async (cli, occurrence_id: string) => {
        cli.print(await cli.query('occurrences.inspect', { occurrence_id }), describeRun);
      }),
    );

  mutating(jobs, 'cancel <job>')
    .description('Revoke an idle job, or cancel a triggered one with its occurrence')
    .requiredOption(...revisionOf('job'))
    .action(
      action(async (cli, job_id: string, { revision }: { revision: number }) => {
        cli.print(await cli.mutate('jobs.cancel', { job_id, revision }), ({ job }) => describeJob(job));
      }),
    );
}

function triggerCommand({ id, state, revision }: Job): string[] {
  return state === 'idle' ? [`sal jobs run ${id} --key KEY --revision ${revision}`] : [];
}
