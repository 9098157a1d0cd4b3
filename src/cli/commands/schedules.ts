import { type Command, Option } from 'commander';
import { editedRemedy, editedWarning, isEdited } from '../../base/plan-file.js';
import { formatCount } from '../../base/quantities.js';
import { formatTime, nextCommands, sections } from '../../display/format.js';
import { describeBinding } from '../../display/jobs.js';
import { describeOutcome, occurrenceHeadings, occurrenceRow } from '../../display/runs.js';
import {
  commandsForDefinition,
  definitionHeadings,
  definitionRow,
  describeDefinition,
  describeWithCommands,
} from '../../display/schedules.js';
import type { DefinitionStatus } from '../../protocol/schedules.js';
import { action } from '../context.js';
import { followRun } from '../follow-run.js';
import { mutating, paged, revisionOf, usageError, wholeNumber } from '../options.js';
import {
  changedSchedule,
  instant,
  scheduleFrom,
  type TimingOptions,
  timingChoices,
  withTimingOptions,
} from '../timing-input.js';
import { addScheduleFileCommands } from './schedule-files.js';
import { addTemplateCommands } from './schedule-templates.js';

const mostPreviewed = 10_000;

type Reviewed = { revision?: number };
type Paged = { offset?: number };

export function addSchedules(program: Command): void {
  const schedules = program.command('schedules').description('Recurring work: a fixed template, and when it runs');
  addTemplateCommands(schedules);
  addScheduleFileCommands(schedules);
  addViews(schedules);
  addPreview(schedules);
  addRuns(schedules);
  addRevisions(schedules);
}

function addViews(schedules: Command): void {
  paged(schedules, 'list')
    .description('List schedules with next slots, outcomes and what holds them up')
    .action(
      action(async (cli, { offset }: Paged) => {
        const empty = 'There are no schedules. See `sal schedules add --help`.';
        const page = await cli.query('schedules.list', { offset });
        const items = page.items.map((item) => ({
          ...item,
          plan_edited: item.status !== 'cancelled' && isEdited(item.plan_file),
        }));
        cli.printPage({ ...page, items }, empty, definitionHeadings, definitionRow);
        cli.warn(
          items.flatMap(({ name, plan_file, plan_edited }) =>
            plan_file && plan_edited ? `${editedWarning(name, plan_file)} ${editedRemedy}` : [],
          ),
        );
      }),
    );

  schedules
    .command('inspect <schedule>')
    .description('Show a schedule as it is now, with its whole binding')
    .action(
      action(async (cli, definition_id: string) => {
        cli.print(await cli.query('schedules.inspect', { definition_id }), (reply) =>
          sections(
            describeDefinition(reply),
            describeBinding(reply.binding),
            nextCommands(commandsForDefinition(reply.definition)),
          ),
        );
      }),
    );

  paged(schedules, 'occurrences <schedule>')
    .description("List a schedule's runs, newest first")
    .action(
      action(async (cli, definition_id: string, { offset }: Paged) => {
        const page = await cli.query('schedules.occurrences', { definition_id, offset });
        const headings = [...occurrenceHeadings, 'KEY'];
        cli.printPage(page, 'It has not run yet.', headings, (run) => [...occurrenceRow(run), run.key]);
      }),
    );

  paged(schedules, 'receipts <schedule>')
    .description('List the slots that did not run, and why')
    .action(
      action(async (cli, definition_id: string, { offset }: Paged) => {
        const page = await cli.query('schedules.receipts', { definition_id, offset });
        cli.printPage(page, 'No slot was skipped.', ['REASON', 'SLOTS', 'FIRST', 'LAST', 'REVISION'], (receipt) => [
          receipt.reason,
          receipt.count,
          formatTime(receipt.first_slot),
          formatTime(receipt.last_slot),
          receipt.revision,
        ]);
      }),
    );
}

function addPreview(schedules: Command): void {
  withTimingOptions(schedules.command('preview'))
    .description('Print the next slots of a timing. Needs no daemon')
    .option('--from <time>', 'list the slots after this ISO 8601 time (default: now)', instant)
    .option('--count <n>', 'how many', wholeNumber, 5)
    .action(
      action(async (cli, options: TimingOptions & { from?: number; count: number }) => {
        const { from = Date.now(), count } = options;
        const schedule = await scheduleFrom(options);
        if (!schedule) {
          throw usageError('Give a timing, with --every, --daily, --cron, --at or --schedule.');
        }
        if (count < 1 || count > mostPreviewed) {
          throw usageError(`--count must be from 1 to ${mostPreviewed}.`);
        }
        const { previewSlots, previewWarnings } = await import('../../triggers/schedules/preview.js');
        const slots = previewSlots(schedule, from, count);
        const warnings = previewWarnings(schedule);
        cli.warn(warnings);
        cli.print({ slots, ...(warnings.length > 0 && { warnings }) }, () =>
          slots.map((slot) => `${formatTime(slot)}  ${new Date(slot).toISOString()}`).join('\n'),
        );
      }),
    );
}

function addRuns(schedules: Command): void {
  mutating(schedules, 'run <schedule>')
    .description('Run the template once now. The same key returns the same occurrence')
    .option('--key <key>', 'the name of this one deliberate run')
    .option(...revisionOf('schedule'))
    .action(
      action(async (cli, definition_id: string, { key, revision }: Reviewed & { key?: string }) => {
        const reply = await cli.mutate('schedules.run', { definition_id, key, revision });
        cli.print(reply, ({ occurrence }) => describeOutcome(occurrence));
      }),
    );

  mutating(schedules, 'test <schedule>')
    .description('Run the template once without its connector, and follow it')
    .action(
      action(async (cli, definition_id: string) => {
        const { occurrence } = await cli.mutate('schedules.test', { definition_id });
        await followRun(cli, occurrence.id);
      }),
    );
}

function addRevisions(schedules: Command): void {
  withTimingOptions(mutating(schedules, 'update <schedule>'))
    .description('Start a new revision from now, with another status or timing')
    .requiredOption(...revisionOf('schedule'))
    .addOption(new Option('--status <status>', 'the new status').choices(['active', 'paused', 'cancelled']))
    .option('--no-schedule', 'drop the timing, so that it runs only when asked')
    .action(
      action(async (cli, definition_id: string, options: UpdateOptions) => {
        const { revision, status } = options;
        const schedule = await changedSchedule(cli, definition_id, options);
        if (status === undefined && schedule === undefined) {
          throw usageError(`Give a --status, or a timing with ${timingChoices}.`);
        }
        const reply = await cli.mutate('schedules.update', { definition_id, revision, status, schedule });
        // A daemon of an earlier release sends none.
        cli.warn(reply.warnings ?? []);
        cli.print(reply, describeWithCommands);
      }),
    );

  for (const [verb, description] of [
    ['pause', 'Stop reserving slots. A run under way goes on'],
    ['cancel', 'Stop a schedule for good, and cancel its unresolved run'],
  ] as const) {
    mutating(schedules, `${verb} <schedule>`)
      .description(description)
      .option(...revisionOf('schedule'))
      .action(
        action(async (cli, definition_id: string, { revision }: Reviewed) => {
          cli.print(await cli.mutate(`schedules.${verb}`, { definition_id, revision }), describeWithCommands);
        }),
      );
  }

  mutating(schedules, 'resume [schedule]')
    .description('Go on from now, without the slots of the pause')
    .option(...revisionOf('schedule'))
    .addOption(new Option('--all', 'resume every paused schedule').conflicts('revision'))
    .addOption(new Option('--restored', 'resume only those that a restore paused').conflicts(['revision', 'all']))
    .action(
      action(async (cli, definition_id: string | undefined, { revision, all, restored }: ResumeOptions) => {
        if ((definition_id === undefined) !== Boolean(all ?? restored)) {
          throw usageError('Name one schedule, or give --all or --restored.');
        }
        if (definition_id === undefined) {
          const reply = await cli.mutate(all ? 'schedules.resume_all' : 'schedules.resume_restored', {});
          cli.print(reply, ({ resumed }) => `Resumed ${formatCount(resumed, 'schedule')}.`);
        } else {
          cli.print(await cli.mutate('schedules.resume', { definition_id, revision }), describeWithCommands);
        }
      }),
    );
}

type ResumeOptions = Reviewed & { all?: boolean; restored?: boolean };
type UpdateOptions = TimingOptions & { revision: number; status?: DefinitionStatus };
