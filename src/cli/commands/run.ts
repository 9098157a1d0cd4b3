import type { Command } from 'commander';
import { describeOutcome } from '../../display/runs.js';
import { action } from '../context.js';
import { ensureDaemon } from '../ensure-daemon.js';
import { followRun } from '../follow-run.js';
import { mutating } from '../options.js';
import { noteWhatIsLeftOut } from '../outer-repository.js';
import { bindingChoices, type PlanOptions, planFrom, sourceOf, withPlanOptions } from '../plan-input.js';
import { momentFrom } from '../timing-input.js';
import { warnOnceOfUnpassed } from '../unpassed-variables.js';

interface RunOptions extends PlanOptions {
  key?: string;
  name?: string;
  detach?: boolean;
  at?: string;
}

export function addRun(program: Command): void {
  withPlanOptions(mutating(program, 'run [plan...]'))
    .usage('[options] (PLAN | -- COMMAND… | --agent NAME --prompt TEXT)')
    .description('Run a plan or a command in a private copy, and follow it')
    .option('--key <key>', 'run at most once under this key, for this directory')
    .option('--name <name>', 'the name shown in lists')
    .option('--at <time>', 'capture now, return, and run then: 02:00, a date and time, or +2h')
    .option('-d, --detach', 'return once the run is accepted')
    .action(
      action(async (cli, operands: string[], options: RunOptions) => {
        const plan = await planFrom(operands, options);
        await ensureDaemon(cli);
        const { key, name, at } = options;
        const reply = await cli.mutate('jobs.submit', {
          cwd: sourceOf(options),
          plan,
          key,
          name,
          ...(at !== undefined && momentFrom(at)),
          ...bindingChoices(options),
        });
        cli.warn(reply.warnings);
        noteWhatIsLeftOut(cli, sourceOf(options));
        await warnOnceOfUnpassed(cli, reply.occurrence.job_id);
        if (reply.duplicate && !cli.json) {
          cli.note(`The key was used before, so nothing new was started. This is ${reply.occurrence.id}.`);
        }
        if (options.detach || at !== undefined) {
          cli.print(reply, ({ occurrence }) => describeOutcome(occurrence));
        } else {
          await followRun(cli, reply.occurrence.id);
        }
      }),
    );
}
