import { type CallOptions, type PendingCall, Thread, type ThreadOptions } from './thread.js';

export interface PoolOptions extends ThreadOptions {
  mostThreads: number;
  idleMs: number;
}

/** Each thread makes every later fork slower, so one is added only when the queue has stood still for this long. */
const patienceMs = 100;

/** Calls the functions of `Work` in threads that are started when needed and ended when idle. */
export class ThreadPool<Work extends Record<string, (context: never, input: never) => unknown>> {
  readonly #waiting: PendingCall[] = [];
  /** Each with the timer that ends it if it is idle. The oldest gets work first, so that the others can time out. */
  readonly #threads = new Map<Thread, NodeJS.Timeout>();
  #growth: NodeJS.Timeout | undefined;

  constructor(private readonly options: PoolOptions) {}

  run<Name extends keyof Work & string>(name: Name, input: Parameters<Work[Name]>[1], options: CallOptions = {}) {
    const { signal } = options;
    let cancel: () => void;
    const result = new Promise<Awaited<ReturnType<Work[Name]>>>((resolve, reject) => {
      signal?.throwIfAborted();
      const call: PendingCall = { ...options, name, input, resolve, reject };
      cancel = () => this.#cancel(call);
      signal?.addEventListener('abort', cancel);
      this.#waiting.push(call);
      this.#assign();
    });
    return signal ? result.finally(() => cancel && signal.removeEventListener('abort', cancel)) : result;
  }

  /** Has a thread ready for work that is about to come. */
  warm(): void {
    if (this.#threads.size === 0) {
      this.#start();
    }
  }

  /** Ends the idle threads, so that a command whose work is done can exit. */
  close(): void {
    for (const thread of [...this.#threads.keys()].filter(({ isIdle }) => isIdle)) {
      thread.end();
    }
    clearTimeout(this.#growth);
  }

  #cancel(call: PendingCall): void {
    if (this.#waiting.includes(call)) {
      this.#waiting.splice(this.#waiting.indexOf(call), 1);
      call.reject(call.signal?.reason);
    }
    for (const thread of this.#threads.keys()) {
      thread.cancel(call);
    }
  }

  #assign(): void {
    if (this.#waiting.length === 0) {
      return;
    }
    this.warm();
    for (const thread of this.#threads.keys()) {
      while (thread.hasRoom && this.#waiting.length > 0) {
        thread.take(this.#waiting.shift() as PendingCall);
      }
    }
    this.#growIfStuck();
  }

  #growIfStuck(): void {
    const [oldest] = this.#waiting;
    // On a busy machine a start outlasts the patience, and more starts would only slow it.
    const isStarting = [...this.#threads.keys()].some((thread) => thread.isStarting);
    if (!oldest || isStarting || this.#growth || this.#threads.size >= this.options.mostThreads) {
      return;
    }
    const decide = () => {
      this.#growth = undefined;
      if (this.#waiting[0] === oldest) {
        this.#start();
      }
      this.#assign();
    };
    // After the answers that came in while the timer was due have been read.
    this.#growth = setTimeout(() => setImmediate(decide), patienceMs);
  }

  #start(): void {
    const thread: Thread = new Thread(this.options, {
      onAnswers: () => {
        this.#threads.get(thread)?.refresh();
        this.#assign();
      },
      onEnding: (unbegun) => {
        clearTimeout(this.#threads.get(thread));
        this.#threads.delete(thread);
        this.#waiting.unshift(...unbegun);
        this.#assign();
      },
    });
    this.#threads.set(
      thread,
      setTimeout(() => thread.isIdle && thread.end(), this.options.idleMs),
    );
  }
}
