import { limits } from '../base/limits.js';
import { formatCount } from '../base/quantities.js';
import { commandText } from '../base/shell-words.js';
import { acrossRestarts } from '../client/follow.js';
import { entryLine } from '../display/entries.js';
import { definingEnvironment } from '../executors/environment.js';
import type { Entry } from '../protocol/queue.js';
import type { Context } from './context.js';
import { usageError } from './options.js';

export interface DrainOptions {
  cwd: string;
  all?: boolean;
  max?: number;
  agent?: string;
  concurrency?: number;
  requestId?: string;
}

const mostLanes = 32;
const whyLeft = 'A prompt action needs --agent NAME, and any action needs its plugin to be enabled.';
/** Every later entry would fail in the same way, and for good. */
const unusableAgent = /^agent_(not_started|login): /;

/** The daemon runs each entry, and this asks it for one after another. If this ends, no more are started. */
export async function drainQueue(cli: Context, options: DrainOptions): Promise<void> {
  const { cwd, all, max, agent, concurrency = 1 } = options;
  if (all && max !== undefined) {
    throw usageError('Give either --all or --max.');
  }
  if (max === 0 || concurrency < 1 || concurrency > mostLanes) {
    throw usageError(`--max must be at least 1, and --concurrency from 1 to ${mostLanes}.`);
  }
  const drain = new Drain(cli, options);
  await drain.reap();
  const lanes = await Promise.allSettled(Array.from({ length: concurrency }, () => drain.lane()));
  const broken = lanes.find((lane) => lane.status === 'rejected');
  if (broken) {
    throw broken.reason;
  }
  const { completed, failed } = drain.counts;
  const { queued } = (await cli.query('queue.status', { cwd })).counts;
  const isStuck = drain.isExhausted && queued > 0;
  if (isStuck && completed + failed === 0) {
    throw usageError(`Nothing was run, and the queue holds ${formatCount(queued, 'entry', 'entries')}.`, whyLeft);
  }
  cli.note(`${completed} completed, ${failed} failed, ${queued} still queued.${isStuck ? ` ${whyLeft}` : ''}`);
  if (drain.isAgentUnusable) {
    cli.note(
      `The agent can't be used, so no more were started. Try \`${commandText(['sal', 'agents', 'test', agent ?? ''])}\`.`,
    );
  }
  process.exitCode = failed > 0 ? 1 : 0;
}

class Drain {
  readonly counts = { completed: 0, failed: 0 };
  isExhausted = false;
  isAgentUnusable = false;
  #asked = 0;

  constructor(
    private readonly cli: Context,
    private readonly options: DrainOptions,
  ) {}

  async reap(): Promise<void> {
    for (let reaped = 1; reaped > 0; ) {
      const reply = await this.cli.client.mutate('queue.reap', { cwd: this.options.cwd });
      for (const entry of reply.entries) {
        this.#tell('queue.failed', entry);
      }
      reaped = reply.reaped;
    }
  }

  async lane(): Promise<void> {
    const { cwd, all, max = all ? Number.POSITIVE_INFINITY : 1, agent, requestId } = this.options;
    while (this.#asked < max && !this.isExhausted && !this.isAgentUnusable) {
      this.#asked++;
      // Numbered, so that a repeat under the same --request-id replays these claims rather than making more.
      const request_id = requestId && `${requestId}#${this.#asked}`;
      const params = { cwd, agent, request_id, environment: definingEnvironment() };
      const { entry } = await this.cli.client.mutate('queue.run', params);
      if (entry) {
        await this.#follow(entry);
      } else {
        this.isExhausted = true;
      }
    }
  }

  async #follow(claimed: Entry): Promise<void> {
    const params = { entry_id: claimed.id, wait_ms: limits.waitMs };
    let entry = claimed;
    this.#tell('queue.claimed', entry);
    while (entry.finished_at === null) {
      entry = (await acrossRestarts(() => this.cli.query('queue.show', params))).entry;
    }
    this.counts[entry.state === 'completed' ? 'completed' : 'failed']++;
    this.isAgentUnusable ||= unusableAgent.test(entry.error ?? '');
    this.#tell(`queue.${entry.state}`, entry);
  }

  #tell(type: string, entry: Entry): void {
    this.cli.print({ type, at: entry.finished_at ?? entry.claimed_at, entry_id: entry.id, entry }, () =>
      entryLine(entry),
    );
  }
}
