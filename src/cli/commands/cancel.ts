import type { Command } from 'commander';
import { SalError } from '../../base/errors.js';
import { limits } from '../../base/limits.js';
import { printable } from '../../base/printable.js';
import { formatCount } from '../../base/quantities.js';
import { sections, table } from '../../display/format.js';
import { describeOutcome, occurrenceHeadings, occurrenceRow } from '../../display/runs.js';
import type { Occurrence } from '../../protocol/records.js';
import type { RunFilter } from '../../protocol/run-listing.js';
import { action, type Context } from '../context.js';
import { everyPage } from '../every-page.js';
import { freeSpace } from '../free-space.js';
import { mutating, usageError } from '../options.js';
import { resolveRun, withRunNamed } from '../run-argument.js';
import { type FilterOptions, filterFrom, isFiltered, withFilterOptions } from '../run-filter.js';

interface CancelOptions extends FilterOptions {
  all?: boolean;
  discard?: boolean;
  requestId?: string;
}

const patienceMs = 60_000;
/** Requests that are sent together share a commit. */
const batchSize = 100;

export function addCancel(program: Command): void {
  withFilterOptions(mutating(program, 'cancel [run...]'))
    .description('Cancel runs, and wait until their processes are dead. Name them, or give a filter')
    .option('--all', 'cancel every run that is under way or needs you')
    .option('--discard', 'remove the root and save no result. Works on a full disk and, by whole id, with no daemon')
    .action(
      action(async (cli, typed: string[], options: CancelOptions) => {
        const filter = filterFrom(options);
        if (typed.length > 0 === (isFiltered(filter) || options.all === true)) {
          const hint = '`sal runs --unresolved` takes the same filters, and shows what they would cancel.';
          throw usageError('Either name the runs to cancel, or give a filter or --all.', hint);
        }
        // All are resolved first, so that a slip in one name cancels nothing.
        const named = await Promise.all(typed.map((run) => resolveRun(cli, run)));
        if (named.length === 1) {
          const id = named[0] as string;
          await cancelOne(cli, id, options).catch((error) => Promise.reject(withRunNamed(error, typed[0], id)));
        } else {
          if (options.requestId !== undefined && (typed.length === 0 || typed.some((run) => !named.includes(run)))) {
            const message = 'With --request-id, name several runs by their whole ids: a repeat could mean other runs.';
            throw usageError(message, '`sal runs --unresolved` takes the same filters, and lists the ids.');
          }
          await cancelSeveral(cli, [...new Set(named.length > 0 ? named : await matching(cli, filter))], options);
        }
      }),
    );
}

/** Those that run come last. Otherwise each would give its slot to one that is about to be cancelled. */
async function matching(cli: Context, filter: RunFilter): Promise<string[]> {
  const request = { ...filter, unresolved: true, limit: limits.longestPage };
  const runs = await everyPage((offset) => cli.query('occurrences.list', { ...request, offset }));
  return runs.sort((a, b) => Number(a.state === 'running') - Number(b.state === 'running')).map(({ id }) => id);
}

function send(cli: Context, occurrence_id: string, { discard, requestId: request_id }: CancelOptions) {
  return discard
    ? freeSpace(cli, 'occurrences.discard', { occurrence_id, request_id })
    : cli.mutate('occurrences.cancel', { occurrence_id, request_id });
}

/** The cancellation is committed, whatever becomes of this wait. */
function onceDead(cli: Context, occurrence: Occurrence, wait_ms: number): Promise<Occurrence> {
  return cli.query('occurrences.wait', { occurrence_id: occurrence.id, wait_ms }).then(
    (records) => records.occurrence,
    () => occurrence,
  );
}

async function cancelOne(cli: Context, id: string, options: CancelOptions): Promise<void> {
  const accepted = await send(cli, id, options);
  const occurrence = await onceDead(cli, accepted.occurrence, patienceMs);
  const awaitsStart = occurrence.reason === 'discarded' && occurrence.resolved_at === null;
  cli.print({ ...accepted, occurrence }, () =>
    awaitsStart
      ? `${occurrence.id} is cancelled, and its root given up. The daemon's next start resolves it.`
      : describeOutcome(occurrence),
  );
}

/** One that is refused doesn't spare the others. The exit code is that of the first refusal. */
async function cancelSeveral(cli: Context, ids: string[], options: CancelOptions): Promise<void> {
  const accepted: Occurrence[] = [];
  const refused: { occurrence_id: string; error: SalError }[] = [];
  const cancel = (occurrence_id: string) =>
    send(cli, occurrence_id, {
      ...options,
      requestId: options.requestId && `${options.requestId}:${occurrence_id}`,
    }).then(
      ({ occurrence }) => accepted.push(occurrence),
      (error) => refused.push({ occurrence_id, error: SalError.from(error) }),
    );
  // Without a daemon, each discard has the ledger to itself.
  const size = options.discard ? 1 : batchSize;
  for (let start = 0; start < ids.length; start += size) {
    await Promise.all(ids.slice(start, start + size).map(cancel));
  }
  const cancelled: Occurrence[] = [];
  const deadline = Date.now() + patienceMs;
  for (const occurrence of accepted) {
    const wait_ms = Math.min(patienceMs, Math.max(0, deadline - Date.now()));
    cancelled.push(occurrence.resolved_at === null ? await onceDead(cli, occurrence, wait_ms) : occurrence);
  }
  cli.print({ cancelled, refused }, () =>
    sections(
      cancelled.length > 0 && table(occurrenceHeadings, cancelled.map(occurrenceRow)),
      refused
        .map(({ occurrence_id, error }) => printable(`Not cancelled: ${occurrence_id}. ${error.message}`))
        .join('\n'),
      ids.length > 0 ? `Cancelled ${formatCount(cancelled.length, 'run')}.` : 'No unresolved run matches.',
    ),
  );
  process.exitCode = refused[0]?.error.exitCode ?? 0;
}
