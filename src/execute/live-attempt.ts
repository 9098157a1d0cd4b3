import { Stopwatch } from '../base/stopwatch.js';
import { reportFailure } from '../core/report.js';
import type { KnownProcess } from '../executors/process-table.js';
import { runtimeSpent } from '../runs/allowance.js';
import { recordMeasured, recordProcesses, recordRuntime } from '../runs/attempts.js';
import { Halt } from '../runs/halt.js';
import { atLimit } from '../runs/life/outcomes.js';
import type { Action } from '../runs/progression.js';
import type { NewReceipt } from '../runs/receipts.js';
import { Resources } from './resources/resources.js';
import type { Run } from './run.js';

/** Most commands are over by then, and are spared a commit. Until then, the attempt's marker finds them. */
const recordPidAfterMs = 25;
/** The most running time that a crash can leave uncharged. */
const checkpointEveryMs = 5000;

/** A dispatched attempt: its clock, its processes and the evidence that it gathers. */
export class LiveAttempt {
  /** Aborts, with a `Halt`, when the run does or a limit is passed. */
  readonly signal: AbortSignal;
  readonly stopwatch: Stopwatch;
  readonly resources: Resources;
  /** Recorded when the attempt settles. */
  readonly receipts: NewReceipt[] = [];
  exitCode: number | null = null;
  /** Whether its last check rewrote the result, after which only an operator can go on from the root. */
  hasLostResult = false;
  readonly #leaders = new Set<KnownProcess>();
  #checkpoint: NodeJS.Timeout;

  constructor(
    readonly run: Run,
    readonly id: string,
    readonly action: Action,
  ) {
    const { limits, charges } = run.allowance();
    const outOfTime = new AbortController();
    this.resources = new Resources(run, id, limits, this.#leaders);
    this.signal = AbortSignal.any([run.signal, outOfTime.signal, this.resources.signal]);
    this.stopwatch = new Stopwatch(limits.runtime_ms - (charges.runtime_ms ?? 0), () =>
      outOfTime.abort(new Halt(atLimit(runtimeSpent(limits)))),
    );
    this.#checkpoint = this.#checkpointAfter(checkpointEveryMs);
  }

  get stepKey(): string | null {
    return this.action.kind === 'step' ? this.action.step.key : null;
  }

  processStarted(leader: KnownProcess): void {
    this.#leaders.add(leader);
    this.run.core.signals.emit('group', leader, true);
    clearTimeout(this.#checkpoint);
    this.#checkpoint = this.#checkpointAfter(recordPidAfterMs);
  }

  processEnded(leader: KnownProcess): void {
    this.#leaders.delete(leader);
    this.run.core.signals.emit('group', leader, false);
  }

  /** After a command: ends what it hid from the sweep, unless an agent is at work beside it. Returns the survivors. */
  async killStrays(): Promise<number[]> {
    return this.#leaders.size === 0 ? this.resources.meter.killStrays() : [];
  }

  stopClock(): void {
    this.stopwatch.pause();
    clearTimeout(this.#checkpoint);
  }

  /** Inside a write. */
  record(): void {
    const { core, occurrence } = this.run;
    recordProcesses(core, this.id, [...this.#leaders]);
    recordMeasured(core, this.id, this.resources.meter.measured);
    recordRuntime(core, occurrence.task_id, this.id, this.stopwatch.elapsedMs);
  }

  #checkpointAfter(delayMs: number): NodeJS.Timeout {
    return setTimeout(() => {
      this.#checkpoint = this.#checkpointAfter(checkpointEveryMs);
      this.run.core.ledger.write(() => this.record()).catch((error) => reportFailure('Recording an attempt', error));
    }, delayMs);
  }
}
