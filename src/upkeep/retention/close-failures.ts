import type { Core } from '../../core/core.js';
import type { Duty } from '../../core/handlers.js';
import { reportFailure } from '../../core/report.js';
import { cancelOccurrence } from '../../runs/cancel.js';
import { findOccurrence } from '../../runs/store.js';
import { type Failure, overdueFailures } from './overdue-failures.js';
import { batchesOf, measure } from './reclaim.js';
import { privateRoot } from './roots.js';

/** After a start or a change of settings, which leaves time to correct a slip. Also the wait for a run in use. */
const graceMs = 60_000;
/** Failures within this time are looked at together. */
const gatherMs = 1000;
/** A timer doesn't count the time that a machine sleeps. */
const longestPauseMs = 3_600_000;

/** Cancels the failed single runs that are past a limit of the settings. A schedule has its own `on_failure`. */
export class FailureCloser implements Duty {
  /** Nothing runs in the root of a failed run, so each is measured once for each time that it fails. */
  #sizes = new Map<string, number>();
  #next: { at: number; timer: NodeJS.Timeout } | undefined;
  #lastPass = Promise.resolve();
  #isOpen = false;

  constructor(private readonly core: Core) {
    core.signals.on('settings', () => this.#passWithin(graceMs));
    core.signals.on('occurrence', ({ state, definition_id }) => {
      if (state === 'failed' && definition_id === null) {
        this.#passWithin(gatherMs);
      }
    });
  }

  start(): void {
    this.#isOpen = true;
    this.#passWithin(graceMs);
  }

  stop(): void {
    this.#isOpen = false;
    clearTimeout(this.#next?.timer);
  }

  #passWithin(delayMs: number): void {
    const at = performance.now() + delayMs;
    if (!this.#isOpen || (this.#next && this.#next.at <= at)) {
      return;
    }
    const begin = () => {
      this.#next = undefined;
      // This is also how a limit is found that was written into the file by hand.
      this.#passWithin(longestPauseMs);
      const pass = this.#lastPass.then(() => this.#pass());
      this.#lastPass = pass.catch((error) => reportFailure('Closing failed runs', error));
    };
    clearTimeout(this.#next?.timer);
    this.#next = { at, timer: setTimeout(begin, delayMs) };
  }

  async #pass(): Promise<void> {
    const { core } = this;
    const limits = core.settings.current.retention;
    const { closeFailedAfterMs, closeFailedOverBytes } = limits;
    if (!core.readiness.ready || (closeFailedAfterMs ?? closeFailedOverBytes) === undefined) {
      return;
    }
    const failures = closeFailedOverBytes === undefined ? failedRuns(core) : await this.#measured(failedRuns(core));
    const now = core.clock.now();
    for (const batch of batchesOf(overdueFailures(failures, limits, now).reverse())) {
      const closeAll = () => batch.map((failure) => close(core, failure, failure.limit)).every(Boolean);
      if (this.#isOpen && !(await core.ledger.write(closeAll))) {
        this.#passWithin(graceMs);
      }
    }
    const dueAt = failures
      .map(({ ended_at }) => ended_at + (closeFailedAfterMs ?? Infinity))
      .findLast((at) => at > now);
    this.#passWithin(Math.min(Math.max((dueAt ?? Infinity) - now, gatherMs), longestPauseMs));
  }

  async #measured(failures: Failure[]): Promise<Failure[]> {
    const keyOf = ({ id, ended_at }: Failure) => `${id} ${ended_at}`;
    for (const batch of batchesOf(failures.filter((failure) => !this.#sizes.has(keyOf(failure))))) {
      const roots = batch.map((failure) => privateRoot(this.core, failure));
      const sizes = await measure(this.core, roots);
      for (const [index, failure] of batch.entries()) {
        this.#sizes.set(keyOf(failure), sizes[index] ?? 0);
      }
    }
    const measured = failures.map((failure) => ({ ...failure, bytes: this.#sizes.get(keyOf(failure)) ?? 0 }));
    this.#sizes = new Map(measured.map((failure) => [keyOf(failure), failure.bytes]));
    return measured;
  }
}

function failedRuns({ ledger }: Core): Failure[] {
  return ledger.all<Failure>(
    `SELECT id, ended_at, 0 AS bytes FROM occurrences
     WHERE resolved_at IS NULL AND state = 'failed' AND definition_id IS NULL
     ORDER BY ended_at DESC, seq DESC`,
  );
}

/** Inside a write. False if somebody is looking at the run, or has acted on it since it was read. */
function close(core: Core, { id, ended_at }: Failure, limit: string): boolean {
  const run = findOccurrence(core, id);
  const isAsRead = run?.state === 'failed' && run.ended_at === ended_at && run.resolved_at === null;
  if (!isAsRead || core.holds.isOccurrenceHeld(id) || core.controllers.isControlled(run.session_id)) {
    return false;
  }
  cancelOccurrence(core, run, `Closed by the setting retention.${limit}. It had failed as ${run.reason}.`);
  return true;
}
