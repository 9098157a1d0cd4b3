import { parentPort, workerData } from 'node:worker_threads';
import { codeOf, messageOf, SalError } from '../errors.js';
import { callBits, type Order, type Outcome, type Report, type ThreadData } from './messages.js';

const progressEveryMs = 200;
const underWay = new Map<number, ThreadCall>();
const answers: Report[] = [];

/**
 * One call, as the work in a thread sees it. Cancelled work that doesn't return soon is stopped wherever it is, and
 * its `finally` blocks don't run. Node closes its descriptors; anything else it must name with `temporary`.
 */
export class ThreadCall {
  #reportAt = performance.now() + progressEveryMs;
  #cancellation: AbortController | undefined;
  #isFinishing = false;

  constructor(private readonly slot: number) {}

  /** For work that awaits. Synchronous work never sees it abort. */
  get signal(): AbortSignal {
    this.#cancellation ??= new AbortController();
    return this.#cancellation.signal;
  }

  abort(): void {
    this.#cancellation ??= new AbortController();
    this.#cancellation.abort();
  }

  readonly progress = (phase: string, done: number, total: number | null): void => {
    if (performance.now() >= this.#reportAt) {
      this.#reportAt = performance.now() + progressEveryMs;
      post([{ slot: this.slot, progress: { phase, done, total } }]);
    }
  };

  /** Names a file or tree, before it is made, that is to be removed if the call is cancelled. Returns the path. */
  readonly temporary = (path: string): string => {
    post([{ slot: this.slot, temporary: path }]);
    return path;
  };

  /** From here on the call can't be cancelled. Throws if it has been already. */
  readonly finishRegardless = (): void => {
    if (!this.#isFinishing) {
      mark(this.slot, callBits.finishing);
      this.#isFinishing = true;
    }
  };
}

/** Makes this thread one of a `ThreadPool`. Each function of `work` is given what `contextOf` returns, and its input. */
export function serveCalls<Context, Data>(
  work: Record<string, (context: Context, input: never) => unknown>,
  contextOf: (call: ThreadCall, data: Data, input: never) => Context,
): void {
  const perform = async (slot: number, name: string, input: unknown) => {
    const call = new ThreadCall(slot);
    underWay.set(slot, call);
    try {
      mark(slot, callBits.begun);
      answer(slot, { value: await work[name]?.(contextOf(call, workerData.data, input as never), input as never) });
    } catch (error) {
      const failure = { code: codeOf(error), message: messageOf(error) };
      answer(slot, error instanceof SalError ? { refusal: error.toJSON() } : { failure });
    }
  };
  parentPort?.on('message', (orders: Order[]) => {
    for (const order of orders) {
      if ('abort' in order) {
        underWay.get(order.abort)?.abort();
      } else {
        void perform(order.slot, order.name, order.input);
      }
    }
  });
  // The first message, even an empty one, tells the pool that this thread has started.
  post([]);
}

function mark(slot: number, bit: number): void {
  if (Atomics.or((workerData as ThreadData).slots, slot, bit) & callBits.cancelled) {
    throw new Error('The call was cancelled.');
  }
}

/** The answers of one turn of the event loop go as one message, so that they can share a commit. */
function answer(slot: number, outcome: Outcome): void {
  underWay.delete(slot);
  if (answers.push({ slot, ...outcome }) === 1) {
    setImmediate(() => post(answers.splice(0)));
  }
}

function post(reports: Report[]): void {
  parentPort?.postMessage(reports);
}
