import type { Command } from 'commander';
import { printable } from '../../base/printable.js';
import { readPlan } from '../../client/read-plan.js';
import { sections } from '../../display/format.js';
import { describePlan } from '../../display/jobs.js';
import { action, lazily } from '../context.js';

export function addPlanCommands(program: Command): void {
  program
    .command('init [file]')
    .description('Write a plan that builds and tests this project. The file is plan.yaml by default')
    .action(lazily(() => import('../init/write-starter.js'), 'writeStarter'));

  program
    .command('check <plan>')
    .description('Check a plan or a sal.yaml, and the settings that it names. Nothing is run')
    .action(
      action(async (cli, file: string) => {
        const { checkPlan, declaresSchedules } = await import('../check-plan.js');
        if (declaresSchedules(file)) {
          return (await import('../schedule-file/check.js')).checkScheduleFile(cli, file);
        }
        const plan = checkPlan(await readPlan(file), file, cli.paths);
        cli.print({ plan }, () => sections(`${printable(file)} is a valid plan.`, describePlan(plan)));
      }),
    );
}
