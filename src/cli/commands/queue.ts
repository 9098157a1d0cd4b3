import { type Command, Option } from 'commander';
import { printableLines } from '../../base/printable.js';
import { formatCount, parseDuration } from '../../base/quantities.js';
import { describeEntry, describeFanOut, entryHeadings, entryLine, entryRow } from '../../display/entries.js';
import { fields } from '../../display/format.js';
import type { EntryState, Submission } from '../../protocol/queue.js';
import { action, type Context, lazily } from '../context.js';
import { addLimit, integer, mutating, paged, repeated, usageError, wholeNumber } from '../options.js';
import { type InProject, inProject } from '../project-option.js';

type SubmitOptions = Partial<Submission> & InProject & { all?: boolean; ttl?: number };
type RecordOptions = { id: string; nonce: string; status: 'completed' | 'failed'; report?: string; error?: string };
type ListOptions = InProject & { offset?: number; status?: EntryState; action?: string; allProjects?: boolean };

export function addQueue(program: Command): void {
  const queue = program.command('queue').description('Work on nodes, for the daemon or any outside agent');
  addWork(queue);
  addViews(queue);
  addUpkeep(queue);
}

function addWork(queue: Command): void {
  inProject(mutating(queue, 'submit <action>'))
    .description('Queue an action for one node, or for all that suit it')
    .option('-n, --node <path>', 'the node, by its path in the project')
    .option('--all', 'every node that meets the preconditions')
    .option(
      '--changed',
      'with --all: skip the nodes that have a report of their present content, and cancel obsolete entries',
    )
    .option('--filter <terms>', 'with --all: only these nodes, such as "kind=skill path=plugins/**"', repeated)
    .option('--force', 'even if the same work is queued or running')
    .option('--ttl <seconds>', 'how long a runner has, from its claim', integer)
    .option('--priority <n>', 'higher runs first', integer)
    .action(action(submit));

  inProject(mutating(queue, 'run'))
    .description('Reap expired entries, then have the daemon run the next')
    .option('--all', 'go on until none is left')
    .option('--max <n>', 'run this many at most', wholeNumber)
    .option('--agent <name>', 'the agent for prompt actions')
    .option('--executor <name>', 'run the agent under this executor profile from settings')
    .option('--policy <name>', 'govern the agent by this policy from settings')
    .option('--model <name>', 'one of the models that the agent offers')
    .option('--limit <limit=value>', 'on requests, tokens, cost_usd or runtime, for them all (repeatable)', addLimit)
    .option('-d, --detach', 'return once it has begun, and let the daemon go on')
    .option('--concurrency <n>', 'how many at once (default: 1)', wholeNumber)
    .action(lazily(() => import('../drain-queue.js'), 'drainQueue'));

  inProject(mutating(queue, 'claim'))
    .description('Take the next entry and print its id; --json adds its nonce. Exits 1 if there is none')
    .option('--filter <action>', 'only an entry of this action')
    .action(
      action(async (cli, { cwd, filter }: InProject & { filter?: string }) => {
        const reply = await cli.mutate('queue.claim', { cwd, action: filter });
        cli.print(reply, ({ entry }) => entry?.id ?? '');
        if (!cli.json && process.stderr.isTTY) {
          cli.note(
            reply.entry
              ? 'To record a result you need the nonce, which only `claim --json` gives.'
              : 'Nothing is queued.',
          );
        }
        process.exitCode = reply.entry ? 0 : 1;
      }),
    );

  inProject(mutating(queue, 'record'))
    .description('Finish an entry that you claimed. Exits 1 if its report is invalid')
    .requiredOption('--id <entry>', 'the entry')
    .requiredOption('--nonce <nonce>', 'from `sal queue claim --json`')
    .addOption(new Option('--status <status>', 'how it went').choices(['completed', 'failed']).makeOptionMandatory())
    .option('--report <file>', "JSON, or an agent's answer that ends with it; - for standard input")
    .option('--error <text>', 'why it failed')
    .action(action(record));
}

function addViews(queue: Command): void {
  inProject(paged(queue, 'list'))
    .description('List entries, newest first')
    .addOption(
      new Option('--status <state>', 'only those in a state').choices(['queued', 'running', 'completed', 'failed']),
    )
    .option('--action <id>', 'only those of an action')
    .option('--all-projects', 'those of every project')
    .action(
      action(async (cli, { cwd, offset, status, action: id, allProjects }: ListOptions) => {
        const page = await cli.query('queue.list', {
          cwd: allProjects ? undefined : cwd,
          state: status,
          action: id,
          offset,
        });
        cli.printPage(page, 'There are no entries.', entryHeadings, entryRow);
      }),
    );

  inProject(queue.command('show <entry>'))
    .description('Show an entry and its report')
    .action(
      action(async (cli, entry_id: string) => cli.print(await cli.query('queue.show', { entry_id }), describeEntry)),
    );

  inProject(queue.command('preview <entry>'))
    .description('Print the job file of a prompt action')
    .action(
      action(async (cli, entry_id: string) => {
        const reply = await cli.query('queue.preview', { entry_id });
        cli.print(reply, ({ text }) => (process.stdout.isTTY ? printableLines(text) : text).trimEnd());
      }),
    );

  inProject(queue.command('status [entry]'))
    .description("Count the project's entries by state, or give the state of one")
    .action(
      action(async (cli, entry_id: string | undefined, { cwd }: InProject) => {
        if (entry_id === undefined) {
          cli.print(await cli.query('queue.status', { cwd }), ({ counts }) => fields(counts));
        } else {
          cli.print(await cli.query('queue.show', { entry_id }), ({ entry }) => entryLine(entry));
        }
      }),
    );
}

function addUpkeep(queue: Command): void {
  const entries = (count: number) => formatCount(count, 'entry', 'entries');

  inProject(mutating(queue, 'cancel [entry]'))
    .description('Fail a queued or running entry as user-cancelled')
    .option('--all', "all of the project's")
    .action(
      action(async (cli, entry_id: string | undefined, { cwd, all = false }: InProject & { all?: boolean }) => {
        if (all === (entry_id !== undefined)) {
          throw usageError('Give either an entry or --all.');
        }
        if (entry_id === undefined) {
          cli.print(await cli.mutate('queue.cancel_all', { cwd }), (reply) => `Cancelled ${entries(reply.cancelled)}.`);
        } else {
          cli.print(await cli.mutate('queue.cancel', { entry_id }), ({ entry }) => entryLine(entry));
        }
      }),
    );

  inProject(mutating(queue, 'reap'))
    .description('Fail running entries whose TTL has passed as abandoned')
    .action(
      action(async (cli, { cwd }: InProject) =>
        cli.print(await cli.mutate('queue.reap', { cwd }), ({ reaped }) => `Reaped ${entries(reaped)}.`),
      ),
    );

  inProject(mutating(queue, 'prune'))
    .description('Remove finished entries, with their reports and job files')
    .option('--older-than <duration>', 'only those that finished this long ago, such as 7d', parseDuration)
    .action(
      action(async (cli, { cwd, olderThan }: InProject & { olderThan?: number }) => {
        const reply = await cli.mutate('queue.prune', { cwd, older_than_ms: olderThan });
        cli.print(reply, ({ pruned }) => `Pruned ${entries(pruned)}.`);
      }),
    );
}

async function submit(cli: Context, id: string, options: SubmitOptions) {
  const { cwd, node, all = false, force, ttl, priority, changed, filter } = options;
  if (all === (node !== undefined)) {
    throw usageError('Give either -n PATH or --all.');
  }
  if (!all && (changed || filter)) {
    throw usageError('--changed and --filter go with --all.');
  }
  if (ttl !== undefined && ttl < 1) {
    throw usageError('--ttl must be at least 1 second.');
  }
  const params = { cwd, action: id, force, ttl_seconds: ttl, priority };
  const reply = await (node === undefined
    ? cli.mutate('queue.submit_all', { ...params, changed, filter })
    : cli.mutate('queue.submit', { ...params, node }));
  cli.warn(reply.warnings);
  cli.print(reply, (document) => ('entry' in document ? describeEntry(document) : describeFanOut(document)));
}

async function record(cli: Context, { id, nonce, status, report: file, error }: RecordOptions): Promise<void> {
  const { readText } = await import('../../base/documents.js');
  const { reportInReply } = await import('../../audit/queue/report-in-reply.js');
  const report = file === undefined ? undefined : reportInReply(readText(file));
  const reply = await cli.mutate('queue.record', { entry_id: id, nonce, status, report, error });
  cli.print(reply, ({ entry }) => entryLine(entry));
  process.exitCode = reply.entry.state === status ? 0 : 1;
}
