import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { SalError } from '../../base/errors.js';
import { packageRoot } from '../../base/installation.js';
import type { ActionWork, Answer, Order } from './action-work.js';
import { inBatches } from './in-batches.js';

/** Longer than a plugin's process stays idle, so that the thread is there to collect its exit. */
const idleMs = 30_000;

/**
 * The thread in which the daemon reads nodes, checks reports and talks to the processes of plugins. It is started
 * when needed and ended when idle, so an idle daemon holds none of that code.
 */
export class ActionThread {
  readonly #pending = new Map<number, { resolve(value: never): void; reject(error: unknown): void }>();
  readonly #send = inBatches<Order>((orders) => this.#worker?.postMessage(orders));
  #worker: Worker | undefined;
  #idle: NodeJS.Timeout | undefined;
  #lastId = 0;

  constructor(private readonly state: string) {}

  run<Name extends keyof ActionWork>(name: Name, input: Parameters<ActionWork[Name]>[0], signal?: AbortSignal) {
    return new Promise<Awaited<ReturnType<ActionWork[Name]>>>((resolve, reject) => {
      signal?.throwIfAborted();
      const id = ++this.#lastId;
      this.#worker ??= this.#start();
      this.#pending.set(id, { resolve, reject });
      this.#send({ id, name, input });
      signal?.addEventListener('abort', () => this.#send({ abort: id }));
    });
  }

  #start(): Worker {
    const worker = new Worker(join(packageRoot, 'dist/audit/queue/action-work.js'), { workerData: this.state });
    worker.on('message', (answers: Answer[]) => {
      this.#idle?.refresh();
      for (const answer of answers) {
        this.#receive(answer);
      }
    });
    worker.on('error', (error) => {
      for (const { reject } of this.#pending.values()) {
        reject(error);
      }
      this.#pending.clear();
      this.#endIfIdle();
    });
    this.#idle = setTimeout(() => this.#endIfIdle(), idleMs);
    return worker;
  }

  #receive({ id, value, refusal, failure }: Answer): void {
    const pending = this.#pending.get(id);
    this.#pending.delete(id);
    if (refusal) {
      pending?.reject(SalError.fromRecord(refusal));
    } else if (failure) {
      pending?.reject(Object.assign(new Error(failure.message), { code: failure.code }));
    } else {
      pending?.resolve(value as never);
    }
  }

  #endIfIdle(): void {
    if (this.#pending.size === 0) {
      clearTimeout(this.#idle);
      void this.#worker?.terminate();
      this.#worker = undefined;
    }
  }
}
