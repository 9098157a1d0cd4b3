import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { Command } from 'commander';
import { printable } from '../../base/printable.js';
import { formatCount } from '../../base/quantities.js';
import { shellQuote } from '../../base/shell-words.js';
import { readDiff } from '../../client/follow.js';
import { sections, table } from '../../display/format.js';
import { action, type Context, lazily } from '../context.js';
import { outputTo } from '../follow-run.js';
import { mutating } from '../options.js';

export function addResultCommands(program: Command): void {
  program
    .command('diff <occurrence>')
    .description("Print a run's changes as a patch that `git apply` accepts")
    .action(
      action(async (cli, occurrence_id: string) => {
        const pieces: Buffer[] = [];
        const write = cli.json ? (bytes: Buffer) => pieces.push(bytes) : outputTo(process.stdout);
        for await (const bytes of readDiff(cli.client, occurrence_id)) {
          await write(bytes);
        }
        if (cli.json) {
          const patch = Buffer.concat(pieces);
          cli.print({ diff: { occurrence_id, patch: patch.toString(), data: patch.toString('base64') } }, String);
        } else {
          await warnOfOuterRepository(cli, occurrence_id);
        }
      }),
    );

  mutating(program, 'apply <occurrence>')
    .description("Bring a run's changes into its source. It refuses if those files have changed since")
    .action(
      action(async (cli, occurrence_id: string) => {
        const reply = await cli.mutate('occurrences.apply', { occurrence_id });
        if (reply.occurrence.state !== 'succeeded' && reply.applied > 0) {
          cli.warn([`These changes did not pass their checks: ${occurrence_id} is ${reply.occurrence.state}.`]);
        }
        cli.print(reply, ({ applied, changes, source }) =>
          sections(
            applied > 0 &&
              table(
                ['CHANGE', 'PATH'],
                changes.map(({ change, path }) => [change, path]),
              ),
            printable(
              applied > 0
                ? `Applied ${formatCount(applied, 'change')} to ${source}.`
                : `Nothing to change in ${source}.`,
            ),
          ),
        );
      }),
    );

  program
    .command('get <occurrence> [path]')
    .description("List a run's outputs and deliverables, print one, or save them")
    .option('--out <dir>', 'save them in this directory: all, or those at the path')
    .action(lazily(() => import('../get-files.js'), 'getFiles'));
}

/** Below the top of a repository, `git apply` skips paths that don't begin at the top, says nothing, and exits 0. */
async function warnOfOuterRepository(cli: Context, occurrence_id: string): Promise<void> {
  const { occurrence } = await cli.query('occurrences.inspect', { occurrence_id });
  const { session } = await cli.query('sessions.inspect', { session_id: occurrence.session_id });
  const top = repositoryAround(session.cwd);
  if (top !== undefined && top !== session.cwd) {
    const command = `git apply --directory=${shellQuote(relative(top, session.cwd))}`;
    cli.warn([`The paths begin at ${session.cwd}, below the top of its repository. Use \`${command}\`.`]);
  }
}

function repositoryAround(directory: string): string | undefined {
  if (existsSync(join(directory, '.git'))) {
    return directory;
  }
  return directory === '/' ? undefined : repositoryAround(dirname(directory));
}
