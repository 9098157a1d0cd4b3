import { type ResourceLimits, Worker } from 'node:worker_threads';
import { SalError } from '../errors.js';
import { callBits, type Order, type Outcome, type Progress, type Report, type ThreadData } from './messages.js';

export interface ThreadOptions {
  /** A module that calls `serveCalls`. */
  entry: string;
  data: unknown;
  /** How many calls one thread has under way at a time. */
  callsAtOnce: number;
  /** How long a cancelled call may take to return before its thread is ended. */
  graceMs: number;
  resourceLimits?: ResourceLimits;
}

export interface CallOptions {
  /** Cancels the call, which then fails with the signal's reason, unless it has begun to `finishRegardless`. */
  signal?: AbortSignal;
  onProgress?(progress: Progress): void;
  onTemporary?(path: string): void;
}

export interface PendingCall extends CallOptions {
  name: string;
  input: unknown;
  /** Set once the call is cancelled. */
  grace?: NodeJS.Timeout;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

interface Owner {
  onAnswers(): void;
  /** `unbegun` are calls that another thread can take. */
  onEnding(unbegun: PendingCall[]): void;
}

/** One worker of a `ThreadPool`, and the calls that it has been given. */
export class Thread {
  readonly #worker: Worker;
  readonly #slots: Int32Array;
  readonly #calls = new Map<number, PendingCall>();
  readonly #freeSlots: number[];
  readonly #unsent: Order[] = [];
  #failure: unknown;
  #isStarting = true;

  constructor(
    private readonly options: ThreadOptions,
    private readonly owner: Owner,
  ) {
    this.#slots = new Int32Array(new SharedArrayBuffer(options.callsAtOnce * Int32Array.BYTES_PER_ELEMENT));
    this.#freeSlots = [...this.#slots.keys()];
    const workerData: ThreadData = { slots: this.#slots, data: options.data };
    this.#worker = new Worker(options.entry, { workerData, resourceLimits: options.resourceLimits });
    this.#worker.on('message', (reports: Report[]) => this.#receive(reports));
    this.#worker.on('error', (error) => {
      this.#failure = error;
      owner.onEnding([]);
    });
    // Only after the exit is it certain that a cancelled call writes no more, and that its descriptors are closed.
    this.#worker.on('exit', () => {
      owner.onEnding([]);
      for (const [slot, call] of this.#calls) {
        this.#settle(slot, call);
      }
    });
  }

  get isIdle(): boolean {
    return this.#calls.size === 0;
  }

  get isStarting(): boolean {
    return this.#isStarting;
  }

  get hasRoom(): boolean {
    return this.#freeSlots.length > 0;
  }

  /** The orders of one turn of the event loop go as one message: waking a thread costs more than many calls do. */
  take(call: PendingCall): void {
    const slot = this.#freeSlots.pop() as number;
    Atomics.store(this.#slots, slot, 0);
    this.#calls.set(slot, call);
    this.#unsent.push({ slot, name: call.name, input: call.input });
    if (!this.hasRoom) {
      this.#send();
    } else if (this.#unsent.length === 1) {
      setImmediate(() => this.#send());
    }
  }

  /** Does nothing if the call is another thread's. */
  cancel(call: PendingCall): void {
    const [slot] = [...this.#calls].find(([, held]) => held === call) ?? [];
    if (slot !== undefined && !(Atomics.or(this.#slots, slot, callBits.cancelled) & callBits.finishing)) {
      call.grace = setTimeout(() => this.end(), this.options.graceMs);
      this.#unsent.push({ abort: slot });
      this.#send();
    }
  }

  /** Stops the thread wherever it is, even inside a regular expression. */
  end(): void {
    const unbegun: PendingCall[] = [];
    for (const [slot, call] of this.#calls) {
      if (!call.grace && !(Atomics.or(this.#slots, slot, callBits.cancelled) & callBits.begun)) {
        this.#calls.delete(slot);
        unbegun.push(call);
      }
    }
    void this.#worker.terminate();
    this.owner.onEnding(unbegun);
  }

  #send(): void {
    if (this.#unsent.length > 0) {
      this.#worker.postMessage(this.#unsent.splice(0));
    }
  }

  #receive(reports: Report[]): void {
    this.#isStarting = false;
    for (const report of reports) {
      const call = this.#calls.get(report.slot);
      if ('progress' in report) {
        call?.onProgress?.(report.progress);
      } else if ('temporary' in report) {
        call?.onTemporary?.(report.temporary);
      } else if (call) {
        this.#settle(report.slot, call, report);
      }
    }
    this.owner.onAnswers();
  }

  #settle(slot: number, call: PendingCall, outcome?: Outcome): void {
    this.#calls.delete(slot);
    this.#freeSlots.push(slot);
    clearTimeout(call.grace);
    if (call.grace) {
      call.reject(call.signal?.reason);
    } else if (!outcome) {
      call.reject(this.#failure ?? new Error('Its thread was ended, to stop other work that was stuck there.'));
    } else if ('value' in outcome) {
      call.resolve(outcome.value);
    } else if ('refusal' in outcome) {
      call.reject(SalError.fromRecord(outcome.refusal));
    } else {
      call.reject(Object.assign(new Error(outcome.failure.message), { code: outcome.failure.code }));
    }
  }
}
