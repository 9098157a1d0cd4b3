import type { Command } from 'commander';
import { type LogOptions, readOccurrenceLog, waitForOccurrence } from '../../client/follow.js';
import { entryLine } from '../../display/entries.js';
import { describeOutcome } from '../../display/runs.js';
import type { Accepted } from '../../protocol/jobs.js';
import type { Extensions } from '../../protocol/records.js';
import { action, type Context } from '../context.js';
import { ensureDaemon, requireDaemonInSight } from '../ensure-daemon.js';
import { explainWait } from '../explain-wait.js';
import { commandPastLimit, exitByOutcome, followRun, showLog } from '../follow-run.js';
import { mutating, withExtend } from '../options.js';

const detachHelp = 'return once it is accepted, instead of following it';

export function addOccurrenceCommands(program: Command): void {
  program
    .command('logs <run>')
    .description('Print the output of a run, or of an entry of the queue')
    .option('-f, --follow', 'go on until the run stops')
    .option('--raw', "add an agent's standard error, thoughts and tools' output")
    .action(
      action(async (cli, id: string, { follow, raw }: LogOptions) => {
        await requireDaemonInSight(cli);
        if (follow) {
          explainWait(cli, id);
        }
        await (cli.json ? streamLog : showLog)(cli, id, { follow, raw });
        if (id.startsWith('ent_')) {
          cli.print(await cli.query('queue.show', { entry_id: id }), ({ entry }) => entryLine(entry));
        }
      }),
    );

  program
    .command('wait <run>')
    .description('Wait until a run stops, and exit by its outcome')
    .action(
      action(async (cli, id: string) => {
        await requireDaemonInSight(cli);
        explainWait(cli, id);
        const records = await waitForOccurrence(cli.client, id, { onProgress: cli.showProgress });
        const pastLimit = await commandPastLimit(cli, records);
        cli.print(records, ({ occurrence }) => describeOutcome(occurrence, pastLimit));
        exitByOutcome(records);
      }),
    );

  withExtend(mutating(program, 'continue <run>'))
    .description('Try the step that stopped again, in the same root')
    .option('--text <text>', 'add an instruction for the agent')
    .option('-d, --detach', detachHelp)
    .action(
      action(async (cli, occurrence_id: string, options: { extend?: Extensions; text?: string; detach?: boolean }) => {
        const { extend, text, detach } = options;
        const reply = await cli.mutate('occurrences.continue', { occurrence_id, extend, text });
        if (detach) {
          cli.print(reply, ({ occurrence }) => describeOutcome(occurrence));
        } else {
          await followRun(cli, occurrence_id, reply.task?.attempts.length);
        }
      }),
    );

  mutating(program, 'retry <run>')
    .description('Cancel a run, and start afresh from the same capture')
    .option('-d, --detach', detachHelp)
    .action(
      action(async (cli, occurrence_id: string, { detach }: { detach?: boolean }) => {
        await showAccepted(cli, await cli.mutate('occurrences.retry', { occurrence_id }), detach);
      }),
    );

  mutating(program, 'reply <run> <text>')
    .description("Give a run's agent a new instruction. A new run starts from its result")
    .option('-d, --detach', detachHelp)
    .action(
      action(async (cli, occurrence_id: string, text: string, { detach }: { detach?: boolean }) => {
        await showAccepted(cli, await cli.mutate('occurrences.reply', { occurrence_id, text }), detach);
      }, ensureDaemon),
    );

  mutating(program, 'accept <run>')
    .description('End a run that waits for review, as succeeded_with_exception')
    .option('--reason <text>', 'what is recorded as the exception (default: reviewed)')
    .action(
      action(async (cli, occurrence_id: string, { reason }: { reason?: string }) => {
        const records = await cli.mutate('occurrences.accept', { occurrence_id, reason });
        cli.print(records, ({ occurrence }) => describeOutcome(occurrence));
      }),
    );
}

async function showAccepted(cli: Context, accepted: Accepted, detach?: boolean): Promise<void> {
  cli.warn(accepted.warnings);
  if (detach) {
    cli.print(accepted, ({ occurrence }) => describeOutcome(occurrence));
  } else {
    await followRun(cli, accepted.occurrence.id);
  }
}

async function streamLog(cli: Context, id: string, options: LogOptions): Promise<void> {
  const decoder = new TextDecoder();
  for await (const item of readOccurrenceLog(cli.client, id, options)) {
    const line = 'bytes' in item && {
      text: decoder.decode(item.bytes, { stream: true }),
      data: item.bytes.toString('base64'),
    };
    cli.print(line || item, String);
  }
}
