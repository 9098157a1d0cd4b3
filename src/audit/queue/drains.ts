import { SalError } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import { formatDuration } from '../../base/quantities.js';
import { shellQuote } from '../../base/shell-words.js';
import type { Core } from '../../core/core.js';
import { recordEvent } from '../../core/events.js';
import type { Duty } from '../../core/handlers.js';
import { raiseAttention, settleAttention } from '../../core/inbox/items.js';
import { reportFailure } from '../../core/report.js';
import type { Drain, DrainRequest } from '../../protocol/queue.js';
import { type AgentWork, requireScope } from './agent-work.js';
import { spentLimit } from './budget.js';
import { getDrain, stopDrain } from './drain-records.js';
import type { EntryRunner } from './runner.js';

type Terms = Pick<DrainRequest, 'max' | 'concurrency' | 'detach'> & {
  agent?: AgentWork;
  /** The run whose command began it. Nobody watches that, any more than a detached drain. */
  run?: string;
};
type Stop = [reason: NonNullable<Drain['reason']>, message?: string];

/** As long as a follower waits for the daemon to come back. */
const followerWaitMs = 30_000;
/** Spares quick entries a call to the thread each, which would also part one's end from the next one's claim. */
const actionsKeptMs = 100;

/** Has the runner take one entry after another. A drain that was not detached goes on only while it is followed. */
export class Drains implements Duty {
  readonly #followers = new Map<string, AbortSignal | undefined>();

  constructor(
    private readonly core: Core,
    private readonly runner: EntryRunner,
  ) {}

  start(): void {
    const sql = 'SELECT id, project, terms FROM queue_drains WHERE finished_at IS NULL';
    for (const { id, project, terms } of this.core.ledger.all<Record<'id' | 'project' | 'terms', string>>(sql)) {
      this.#run(id, project, terms);
    }
  }

  /** The runner starts nothing once it is stopping, and the next daemon takes each drain up again. */
  stop(): void {}

  /** Inside a write. */
  begin(project: string, terms: Terms & Pick<Drain, 'limits'>): Drain {
    const id = newId('drn');
    const sql = 'INSERT INTO queue_drains (id, project, terms, started_at) VALUES (?, ?, ?, ?)';
    this.core.ledger.run(sql, id, project, JSON.stringify(terms), this.core.clock.now());
    this.core.ledger.afterCommit(() => this.#run(id, project, JSON.stringify(terms)));
    return getDrain(this.core, id);
  }

  /** `signal` aborts when the follower goes. */
  follow(id: string, signal: AbortSignal): void {
    if (this.#followers.has(id) && this.#followers.get(id)?.aborted !== false) {
      this.#followers.set(id, signal);
      this.core.wakeups.announce(id);
    }
  }

  #run(id: string, project: string, terms: string): void {
    this.#followers.set(id, undefined);
    this.#drain(id, project, terms)
      .catch((error) => reportFailure(`Draining ${id}`, error))
      .finally(() => this.#followers.delete(id));
  }

  async #drain(id: string, project: string, savedTerms: string): Promise<void> {
    const { core } = this;
    const terms: Terms = JSON.parse(savedTerms);
    const patience = { ms: terms.detach ? 0 : followerWaitMs, signal: this.runner.stopping };
    await core.wakeups.until(id, patience, () => this.#followers.get(id), Boolean);
    // A lane may end because the others hold what is left of a limit, so the last one to end knows why the drain did.
    let last: Stop = ['empty'];
    const lane = async () => {
      last = await this.#lane(id, project, terms).catch((error): Stop => ['error', SalError.from(error).message]);
    };
    await Promise.all(Array.from({ length: terms.concurrency }, lane));
    if (!this.runner.stopping.aborted) {
      await core.ledger.write(() => this.#finish(id, last, terms));
    }
  }

  async #lane(id: string, project: string, terms: Terms): Promise<Stop> {
    const { core, runner } = this;
    let actions: string[] = [];
    for (let listedAt = Number.NEGATIVE_INFINITY; ; ) {
      if (performance.now() - listedAt > actionsKeptMs) {
        actions = await runner.runnableActions(project, terms.agent);
        listedAt = performance.now();
      }
      const next = await core.ledger.write(
        () =>
          this.#objection(getDrain(core, id), terms) ??
          runner.claimAndRun({ project, actions, drainId: id }, terms.agent),
      );
      if (next === null || Array.isArray(next)) {
        return next ?? ['empty'];
      }
      const outcome = await runner.outcomes.get(next.id);
      // A failure may have disabled the action's plugin.
      listedAt = outcome && 'reason' in outcome ? Number.NEGATIVE_INFINITY : listedAt;
    }
  }

  #objection(drain: Drain, { max, detach, agent }: Terms): Stop | undefined {
    const { runtime_ms = Number.POSITIVE_INFINITY } = drain.limits;
    if (drain.reason || drain.started === max) {
      return [drain.reason ?? 'max'];
    }
    if (!detach && this.#followers.get(drain.id)?.aborted !== false) {
      return ['interrupted'];
    }
    if (this.core.clock.now() - drain.started_at >= runtime_ms) {
      return ['limit', `The limit on running time is ${formatDuration(runtime_ms)}.`];
    }
    if (agent) {
      requireScope(this.core, agent);
    }
    const spent = agent && spentLimit(this.core, drain, agent.agent);
    return spent ? ['limit', spent] : undefined;
  }

  #finish(id: string, [reason, message]: Stop, { detach, run }: Terms): void {
    const { core } = this;
    stopDrain(core, id, reason, message);
    core.ledger.run('UPDATE queue_drains SET finished_at = ? WHERE id = ?', core.clock.now(), id);
    const drain = getDrain(core, id);
    recordEvent(core, 'queue.drained', {}, drain);
    const source_key = `drain:${drain.project}`;
    if (drain.queued === 0) {
      settleAttention(core, source_key);
    } else if ((detach || run) && drain.message) {
      const title = `The queue of ${drain.project} stopped, with ${drain.queued} still queued`;
      const commands = [`sal queue list --status queued --cwd ${shellQuote(drain.project)}`];
      const detail = run ? `${drain.message} The run ${run} began this drain.` : drain.message;
      const item = { source_key, kind: 'drain_stopped', title, detail, commands, evidence: id };
      raiseAttention(core, { ...item, needs_action: true });
    }
  }
}
