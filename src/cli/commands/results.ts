import { relative } from 'node:path';
import type { Command } from 'commander';
import { shellQuote } from '../../base/shell-words.js';
import { readDiff } from '../../client/follow.js';
import { cautionsOf, describeApplied } from '../../display/applied.js';
import { describeStat, paintPatch, patchLines, patchStat } from '../../display/patch.js';
import { action, type Context, lazily } from '../context.js';
import { outputWriter } from '../follow-run.js';
import { mutating } from '../options.js';
import { outerRepository } from '../outer-repository.js';

export function addResultCommands(program: Command): void {
  program
    .command('diff <run>')
    .description("Print a run's changes as a patch that `git apply` accepts")
    .option('--stat', 'list the changed files instead, with their counts of lines')
    .action(
      action(async (cli, occurrence_id: string, { stat }: { stat?: boolean }) => {
        if (stat) {
          const files = await patchStat(readDiff(cli.client, occurrence_id));
          cli.print({ diff: { occurrence_id, files } }, () => describeStat(files));
        } else {
          await (cli.json ? printPatchAsJson : printPatch)(cli, occurrence_id);
        }
      }),
    );

  mutating(program, 'apply <run>')
    .description("Bring a run's changes into its source. It refuses if those files have changed since")
    .option('--merge', 'merge the changes with those made since. A conflict writes nothing')
    .option('--markers', 'merge, and write conflicts between markers, as git does. Exits 1 if there are any')
    .action(
      action(async (cli, occurrence_id: string, { merge, markers }: { merge?: boolean; markers?: boolean }) => {
        const reply = await cli.mutate('occurrences.apply', { occurrence_id, merge, markers });
        cli.warn(cautionsOf(reply));
        cli.print(reply, describeApplied);
        process.exitCode = reply.conflicts?.length ? 1 : 0;
      }),
    );

  program
    .command('get <run> [path]')
    .description("List a run's outputs and deliverables, print one, or save them")
    .option('--out <dir>', 'save them in this directory: all, or those at the path')
    .action(lazily(() => import('../get-files.js'), 'getFiles'));
}

async function printPatchAsJson(cli: Context, occurrence_id: string): Promise<void> {
  const { buffer } = await import('node:stream/consumers');
  const patch = await buffer(readDiff(cli.client, occurrence_id));
  cli.print({ diff: { occurrence_id, patch: patch.toString(), data: patch.toString('base64') } }, String);
}

async function printPatch(cli: Context, occurrence_id: string): Promise<void> {
  const patch = readDiff(cli.client, occurrence_id);
  if (process.stdout.isTTY) {
    for await (const lines of patchLines(patch)) {
      process.stdout.write(paintPatch(lines));
    }
  } else {
    const write = outputWriter();
    for await (const bytes of patch) {
      await write(bytes);
    }
  }
  await warnOfOuterRepository(cli, occurrence_id);
}

/** Below the top of a repository, `git apply` skips paths that don't begin at the top, says nothing, and exits 0. */
async function warnOfOuterRepository(cli: Context, occurrence_id: string): Promise<void> {
  const { occurrence } = await cli.query('occurrences.inspect', { occurrence_id });
  const { session } = await cli.query('sessions.inspect', { session_id: occurrence.session_id });
  const top = outerRepository(session.cwd);
  if (top !== undefined) {
    const command = `git apply --directory=${shellQuote(relative(top, session.cwd))}`;
    cli.warn([`The paths begin at ${session.cwd}, below the top of its repository. Use \`${command}\`.`]);
  }
}
