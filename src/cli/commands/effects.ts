import type { Command } from 'commander';
import { waitForOccurrence } from '../../client/follow.js';
import { fields, formatTime, nextCommands, sections, stateCell } from '../../display/format.js';
import { commandsFor } from '../../display/runs.js';
import type { EffectRecords } from '../../protocol/effects.js';
import { action, type Context } from '../context.js';
import { mutating, paged, usageError } from '../options.js';
import { resolveRun } from '../run-argument.js';

export function addEffects(program: Command): void {
  const effects = program.command('effects').description('What connectors have published, or may have');

  paged(effects, 'list')
    .description('List the calls of connectors')
    .option('--unsettled', 'only those whose outcome is not known')
    .action(
      action(async (cli, { offset, unsettled }: { offset?: number; unsettled?: boolean }) => {
        const page = await cli.query('effects.list', { offset, unsettled });
        const headings = ['EFFECT', 'STATE', 'CALLED', 'OCCURRENCE', 'CONNECTOR'];
        cli.printPage(page, 'No effects.', headings, ({ id, state, created_at, occurrence_id, connector }) => [
          id,
          state,
          formatTime(created_at),
          occurrence_id,
          connector,
        ]);
      }),
    );

  effects
    .command('inspect <effect>')
    .description('Show an effect, given its id or its run')
    .action(
      action(async (cli, typed: string) => {
        cli.print(await cli.query('effects.inspect', { effect_id: await effectOrRun(cli, typed) }), describeEffect);
      }),
    );

  mutating(effects, 'resolve <effect>')
    .description('Say whether an unknown effect happened. The connector is not called again')
    .option('--happened', 'it did, so the run has succeeded')
    .option('--not-happened', 'it did not, so the run has failed')
    .action(
      action(async (cli, typed: string, { happened = false, notHappened = false }: Record<string, boolean>) => {
        if (happened === notHappened) {
          throw usageError('Give either --happened or --not-happened.');
        }
        const effect_id = await effectOrRun(cli, typed);
        cli.print(await cli.mutate('effects.resolve', { effect_id, happened }), describeEffect);
      }),
    );

  mutating(effects, 'lookup <effect>')
    .description("Run the connector's lookup again. Exits 1 if the effect stays unknown")
    .action(
      action(async (cli, typed: string) => {
        const effect_id = await effectOrRun(cli, typed);
        const { occurrence } = await cli.mutate('effects.lookup', { effect_id });
        await waitForOccurrence(cli.client, occurrence.id);
        const records = await cli.query('effects.inspect', { effect_id });
        cli.print(records, describeEffect);
        process.exitCode = records.effect.state === 'unknown' ? 1 : 0;
      }),
    );
}

async function effectOrRun(cli: Context, typed: string): Promise<string> {
  return typed.startsWith('eff_') ? typed : resolveRun(cli, typed);
}

function describeEffect({ effect, occurrence }: EffectRecords): string {
  return sections(
    fields({
      Effect: effect.id,
      State: effect.looking_up ? 'unknown, being looked up' : effect.state,
      Connector: effect.connector,
      Detail: effect.detail,
      Called: formatTime(effect.created_at),
      Settled: effect.settled_at && `${formatTime(effect.settled_at)}, by the ${effect.settled_by}`,
      Occurrence: occurrence.id,
      'Its state': stateCell(occurrence),
    }),
    nextCommands(commandsFor(occurrence)),
  );
}
