import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { codeOf, messageOf, SalError } from '../../base/errors.js';
import { printable } from '../../base/printable.js';
import { shellQuote } from '../../base/shell-words.js';
import { readPlan } from '../../client/read-plan.js';
import { nextCommands, sections } from '../../display/format.js';
import { describePlan } from '../../display/runs.js';
import { action } from '../context.js';

const starter = {
  version: 1,
  objective: 'List the files',
  steps: [{ key: 'list', command: 'ls > files.txt' }],
  acceptance: [{ key: 'not-empty', command: 'test -s files.txt' }],
  deliverables: ['files.txt'],
  only: ['files.txt'],
  verify: 'clean',
  branch: 'readable',
};

const starterYaml = `version: 1
objective: List the files

# Steps run in order, in a private copy of the directory. A string runs in /bin/sh; a list is an argv.
steps:
  - key: list
    command: ls > files.txt

# The run succeeds only if every check passes and every deliverable exists.
acceptance:
  - key: not-empty
    command: test -s files.txt
deliverables: [files.txt]

# A change to any other file fails the run.
only: [files.txt]
# The checks run on a fresh copy with the result's changes, so nothing else that a step left can help them pass.
verify: clean
# With git-branch, the branch is named after its change, and the same change is not published twice.
branch: readable

# connector: git-branch
# setup: npm ci --offline
# protect: ["test/**"]
# workspace: { exclude: [target], gitignore: false }
# limits: { runtime: 15m }
`;

export function addPlanCommands(program: Command): void {
  program
    .command('init [file]')
    .description('Write a starter plan (default: plan.yaml)')
    .action(
      action((cli, given: string | undefined) => {
        const file = given ?? 'plan.yaml';
        try {
          writeFileSync(file, file.endsWith('.json') ? `${JSON.stringify(starter, null, 2)}\n` : starterYaml, {
            flag: 'wx',
          });
        } catch (error) {
          throw codeOf(error) === 'EEXIST'
            ? new SalError('conflict', `${file} exists, and was left as it is.`, 'Name another file.')
            : new SalError('invalid_input', `Can't write ${file}: ${messageOf(error)}.`);
        }
        cli.print({ plan: { path: resolve(file) } }, () =>
          sections(`Wrote ${printable(file)}.`, nextCommands([`sal run ${shellQuote(file)}`])),
        );
      }),
    );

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
