import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { SalError } from '../base/errors.js';
import { packageRoot } from '../base/installation.js';
import type { StatePaths } from '../base/state-paths.js';
import type { ThreadMessage } from './file-thread.js';
import type { Operations } from './operations.js';

export type OnProgress = (progress: { phase: string; done: number; total: number | null }) => void;

interface Work {
  name: keyof Operations;
  input: unknown;
  onProgress?: OnProgress;
  resolve(value: never): void;
  reject(error: unknown): void;
}

const mostThreads = 8;
const idleMs = 20_000;
/** Each thread makes every later fork slower, so one is added only when the queue has stood still for this long. */
const patienceMs = 100;

/** Runs operations on files in threads that are started when needed and ended when idle. */
export class FileThreads {
  readonly #waiting: Work[] = [];
  readonly #busy = new Map<Worker, Work>();
  readonly #idle = new Map<Worker, NodeJS.Timeout>();
  #growth: NodeJS.Timeout | undefined;

  constructor(private readonly paths: StatePaths) {}

  run<Name extends keyof Operations>(name: Name, input: Parameters<Operations[Name]>[1], onProgress?: OnProgress) {
    return new Promise<Awaited<ReturnType<Operations[Name]>>>((resolve, reject) => {
      this.#waiting.push({ name, input, onProgress, resolve, reject });
      this.#assign();
    });
  }

  /** Has a thread ready for work that is about to come. */
  warm(): void {
    if (this.#idle.size + this.#busy.size === 0) {
      this.#rest(this.#start());
    }
  }

  /** Ends the idle threads, so that a command whose work is done can exit. */
  close(): void {
    for (const thread of this.#idle.keys()) {
      this.#retire(thread);
    }
    clearTimeout(this.#growth);
  }

  #assign(): void {
    this.warm();
    // The thread that rested last is taken first, so that the others can time out.
    for (const [thread, timer] of [...this.#idle].reverse()) {
      const work = this.#waiting.shift();
      if (!work) {
        break;
      }
      clearTimeout(timer);
      this.#idle.delete(thread);
      this.#busy.set(thread, work);
      thread.postMessage({ name: work.name, input: work.input });
    }
    this.#growIfStuck();
  }

  #growIfStuck(): void {
    const [oldest] = this.#waiting;
    if (!oldest || this.#growth || this.#busy.size >= mostThreads) {
      return;
    }
    const decide = () => {
      this.#growth = undefined;
      if (this.#waiting[0] === oldest) {
        this.#rest(this.#start());
      }
      this.#assign();
    };
    // After the replies that came in while the timer was due have been read.
    this.#growth = setTimeout(() => setImmediate(decide), patienceMs);
  }

  #start(): Worker {
    const thread = new Worker(join(packageRoot, 'dist/workspace/file-thread.js'), { workerData: this.paths });
    thread.on('message', (message: ThreadMessage) => this.#receive(thread, message));
    thread.on('error', (error) => {
      this.#busy.get(thread)?.reject(error);
      this.#busy.delete(thread);
      this.#retire(thread);
      if (this.#waiting.length > 0) {
        this.#assign();
      }
    });
    return thread;
  }

  #receive(thread: Worker, message: ThreadMessage): void {
    const work = this.#busy.get(thread);
    if ('progress' in message) {
      work?.onProgress?.(message.progress);
      return;
    }
    if ('value' in message) {
      work?.resolve(message.value as never);
    } else if ('refusal' in message) {
      work?.reject(SalError.fromRecord(message.refusal));
    } else {
      work?.reject(Object.assign(new Error(message.failure.message), { code: message.failure.code }));
    }
    this.#busy.delete(thread);
    this.#rest(thread);
    this.#assign();
  }

  #rest(thread: Worker): void {
    this.#idle.set(
      thread,
      setTimeout(() => this.#retire(thread), idleMs),
    );
  }

  #retire(thread: Worker): void {
    clearTimeout(this.#idle.get(thread));
    this.#idle.delete(thread);
    void thread.terminate();
  }
}
