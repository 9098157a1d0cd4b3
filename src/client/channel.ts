import type { Duplex } from 'node:stream';
import { type ErrorRecord, SalError } from '../base/errors.js';
import { protocolVersion, version } from '../base/installation.js';
import { limits } from '../base/limits.js';
import { LineSplitter } from '../base/lines.js';
import type { Progress } from '../protocol/records.js';

interface Pending {
  resolve(result: unknown): void;
  reject(error: unknown): void;
  onProgress?: (progress: Progress) => void;
}

interface Incoming {
  id?: number;
  result?: unknown;
  error?: { message: string; data?: ErrorRecord };
  method?: string;
  params?: Progress & { id: number };
}

/** The connection ended after a request was sent, and before its reply. */
export class ReplyLost extends Error {}

const longestReplyBytes = 256 * 1024 * 1024;
/** Silence is counted in ticks, so that a client which was suspended, or slept with its host, has missed only one. */
const tickMs = 10_000;
const silentTicksWhenHung = 3;
const greeting = JSON.stringify({ protocol: protocolVersion, version, inside: process.env.SAL_OCCURRENCE_ID });

/** One connection to a daemon, over any stream: requests out, and their replies back in any order. */
export class Channel {
  readonly #pending = new Map<number, Pending>();
  readonly #watch = setInterval(() => this.#tick(), tickMs).unref();
  #nextId = 1;
  #silentTicks = 0;

  constructor(private readonly stream: Duplex) {
    const lines = new LineSplitter(
      longestReplyBytes,
      (line) => this.#receive(line),
      () => this.close(),
    );
    stream.on('data', (chunk: Buffer) => {
      this.#silentTicks = 0;
      lines.push(chunk);
    });
    stream.on('error', () => this.close());
    stream.on('end', () => this.close());
    stream.on('close', () => this.close());
  }

  get isOpen(): boolean {
    return !this.stream.destroyed;
  }

  /** `params` is JSON already, so that a caller can send the very bytes that it stored. */
  request(method: string, params: string, onProgress?: Pending['onProgress']): Promise<unknown> {
    const id = this.#nextId++;
    return new Promise((resolve, reject) => {
      this.#pending.set(id, { resolve, reject, onProgress });
      this.stream.write(`{"jsonrpc":"2.0","id":${id},"method":${JSON.stringify(method)},"params":${params}}\n`);
      if (!this.isOpen) {
        this.close();
      }
    });
  }

  greet(): Promise<unknown> {
    return this.request('hello', greeting);
  }

  close(why = 'The connection to the daemon was lost.'): void {
    clearInterval(this.#watch);
    this.stream.destroy();
    for (const { reject } of this.#pending.values()) {
      reject(new ReplyLost(why));
    }
    this.#pending.clear();
  }

  /** A request may rightly take hours, so a silent daemon is asked something that it can answer at once. */
  #tick(): void {
    if (this.#pending.size === 0) {
      return;
    }
    // A daemon reads nothing more from a connection that is full, until one of its waits ends.
    const isFull = this.#pending.size > limits.requestsInFlightPerConnection;
    if (++this.#silentTicks > silentTicksWhenHung + (isFull ? limits.waitMs / tickMs : 0)) {
      this.close('The daemon has stopped answering. It may be suspended, or stuck on its disk.');
    } else if (this.#silentTicks === 2) {
      this.greet().catch(() => {});
    }
  }

  #receive(line: string): void {
    let message: Incoming;
    try {
      message = JSON.parse(line) ?? {};
    } catch {
      this.close();
      return;
    }
    if (message.method === 'progress' && message.params) {
      const { id, ...progress } = message.params;
      this.#pending.get(id)?.onProgress?.(progress);
      return;
    }
    const pending = this.#pending.get(message.id ?? 0);
    this.#pending.delete(message.id ?? 0);
    if (message.error) {
      pending?.reject(SalError.fromRecord(message.error.data ?? { code: 'internal', hint: null, ...message.error }));
    } else {
      pending?.resolve(message.result);
    }
  }
}
