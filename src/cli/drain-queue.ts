import { setTimeout as delay } from 'node:timers/promises';
import { limits } from '../base/limits.js';
import { formatCount } from '../base/quantities.js';
import { acrossRestarts } from '../client/follow.js';
import { describeDrain, entryLine, whyLeft } from '../display/entries.js';
import { definingEnvironment } from '../executors/environment.js';
import type { DrainRequest } from '../protocol/queue.js';
import type { Context } from './context.js';
import { usageError } from './options.js';

type DrainOptions = Omit<DrainRequest, 'limits'> & { all?: boolean; limit?: DrainRequest['limits'] };

/** Lets the events of quick entries gather, so that following them doesn't slow the daemon. */
const gatherMs = 50;

/** Begins a drain, and follows it. The daemon starts no more of one that is not detached once this process has gone. */
export async function drainQueue(cli: Context, options: DrainOptions): Promise<void> {
  const { cwd, all, max = all ? undefined : 1, agent, executor, policy, model, concurrency, limit, detach } = options;
  if (all && max !== undefined) {
    throw usageError('Give either --all or --max.');
  }
  const terms = { cwd, max, agent, executor, policy, model, concurrency, limits: limit, detach };
  let { drain, events, cursor } = await cli.mutate('queue.drain', { ...terms, environment: definingEnvironment() });
  const held = () => formatCount(drain.queued, 'entry', 'entries');
  if (detach) {
    return cli.print(
      { drain },
      () => `The daemon is draining the queue, which holds ${held()}. See \`sal queue status\`.`,
    );
  }
  do {
    for (const event of events) {
      cli.print(event, ({ entry }) => entryLine(entry));
    }
    if (events.length > 0 && events.length < limits.pageItems && drain.finished_at === null) {
      await delay(gatherMs);
    }
    const params = { drain_id: drain.id, after: cursor, wait_ms: limits.waitMs };
    ({ drain, events, cursor } = await acrossRestarts(() => cli.query('queue.follow', params)));
  } while (events.length > 0 || drain.finished_at === null);
  if (drain.reason === 'empty' && drain.started === 0 && drain.queued > 0) {
    throw usageError(`Nothing was run, and the queue holds ${held()}.`, whyLeft);
  }
  cli.note(describeDrain(drain, agent));
  process.exitCode = drain.failed > 0 || drain.reason === 'error' || drain.reason === 'interrupted' ? 1 : 0;
}
