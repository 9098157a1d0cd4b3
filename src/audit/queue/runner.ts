import { existsSync } from 'node:fs';
import { messageOf, SalError } from '../../base/errors.js';
import { Stopwatch } from '../../base/stopwatch.js';
import type { Core } from '../../core/core.js';
import type { Duty } from '../../core/handlers.js';
import { reportFailure } from '../../core/report.js';
import { stayAwakeFor } from '../../executors/stay-awake.js';
import { sweep } from '../../executors/sweep.js';
import type { Entry } from '../../protocol/queue.js';
import type { ActionThread } from './action-thread.js';
import type { AgentWork } from './agent-work.js';
import { type Claimant, claimEntry, missingJobFile } from './claim.js';
import { expiryOf, finishEntry, getEntry, type Outcome } from './entries.js';
import { judgeReport } from './record.js';

const mostAtOnce = 64;
const interrupted = { reason: 'abandoned', error: 'The daemon stopped while it was running this entry.' } as const;

/** Runs entries in the daemon. An entry is started only after its claim has committed, and never again. */
export class EntryRunner implements Duty {
  readonly #running = new Map<string, { ending: AbortController; done: Promise<void> }>();
  /** Of the entries that are still at work. A write that is made as one resolves shares the commit that finishes it. */
  readonly outcomes = new Map<string, Promise<Outcome>>();
  readonly #stopping = new AbortController();
  readonly stopping: AbortSignal = this.#stopping.signal;

  constructor(
    private readonly core: Core,
    private readonly thread: ActionThread,
  ) {}

  /** What an earlier daemon was running is abandoned. The claims of outside runners stand. */
  async start(): Promise<void> {
    const { ledger, settings } = this.core;
    const orphans = ledger.all<{ id: string }>(
      `SELECT id FROM queue_entries WHERE state = 'running' AND worker_id IS NOT NULL`,
    );
    const abandon = async ({ id }: { id: string }) => {
      const { killGraceMs: graceMs } = settings.current;
      await sweep({ marker: `SAL_ENTRY_ID=${id}`, graceMs });
      await this.#finish(id, interrupted);
    };
    await Promise.all(orphans.map(abandon));
  }

  async stop(graceMs: number): Promise<void> {
    this.#stopping.abort();
    const timer = setTimeout(() => {
      for (const { ending } of this.#running.values()) {
        ending.abort(interrupted);
      }
    }, graceMs);
    await Promise.all([...this.#running.values()].map(({ done }) => done));
    clearTimeout(timer);
  }

  runnableActions(cwd: string, agent?: AgentWork): Promise<string[]> {
    return this.thread.run('actions', {
      cwd,
      timeoutMs: this.core.settings.current.plugins.timeoutMs,
      localOnly: !agent,
    });
  }

  /** Inside a write. */
  claimAndRun(claimant: Claimant, agent?: AgentWork): Entry | null {
    if (this.stopping.aborted) {
      throw new SalError('not_ready', 'The daemon is stopping.', 'Start it again, and repeat the command.');
    }
    if (this.outcomes.size >= mostAtOnce) {
      throw new SalError('limit', `The daemon is already running ${mostAtOnce} entries.`, 'Lower --concurrency.');
    }
    const claimed = claimEntry(this.core, { ...claimant, workerId: this.core.workerId });
    if (!claimed) {
      return null;
    }
    const { nonce, ...entry } = claimed;
    this.core.ledger.afterCommit(() => {
      const ending = new AbortController();
      const outcome = this.#run(entry, ending, agent);
      this.outcomes.set(entry.id, outcome);
      const done = outcome
        .then((result) => this.#finish(entry.id, result))
        .finally(() => {
          this.#running.delete(entry.id);
          this.core.wakeups.announce(entry.id);
        });
      this.#running.set(entry.id, { ending, done });
      stayAwakeFor(done);
    });
    return entry;
  }

  /** For an entry that was cancelled or reaped. Returns once its processes are dead. */
  async end(id: string): Promise<void> {
    this.#running.get(id)?.ending.abort(interrupted);
    await this.ended(id);
  }

  /** Undefined unless the entry is under way here. */
  ended(id: string): Promise<void> | undefined {
    return this.#running.get(id)?.done;
  }

  async #run(entry: Entry, ending: AbortController, agent?: AgentWork): Promise<Outcome> {
    const clock = new Stopwatch(entry.ttl_seconds * 1000, () => ending.abort(expiryOf(entry)));
    const outcome = await this.#perform(entry, ending.signal, agent).catch(
      (error): Outcome => ending.signal.reason ?? { reason: 'runner-error', error: messageOf(error) },
    );
    clock.pause();
    this.outcomes.delete(entry.id);
    return outcome;
  }

  async #perform({ id, file }: Entry, signal: AbortSignal, agent?: AgentWork): Promise<Outcome> {
    const { core, thread } = this;
    const entry = getEntry(core, id);
    if (file === null) {
      const { project: cwd, action, action_version: version, nodes } = entry;
      const input = { cwd, action, version, nodes, timeoutMs: core.settings.current.plugins.timeoutMs };
      return judgeReport(core, thread, id, JSON.parse(await thread.run('runLocal', input, { signal })), signal);
    }
    if (!existsSync(file)) {
      return missingJobFile;
    }
    if (!agent) {
      throw new Error('The action has become a local one since this entry was submitted.');
    }
    const { askAgent } = await import('./ask-agent.js');
    return judgeReport(core, thread, id, await askAgent(core, { ...entry, file }, agent, signal), signal);
  }

  async #finish(id: string, outcome: Outcome): Promise<void> {
    const { core } = this;
    await core.ledger
      .write(() => finishEntry(core, id, outcome))
      .catch((error) => reportFailure(`Finishing ${id}`, error));
  }
}
