import { setMaxListeners } from 'node:events';
import type { Socket } from 'node:net';
import { SalError } from '../base/errors.js';
import { limits } from '../base/limits.js';
import { LineSplitter } from '../base/lines.js';
import { formatBytes } from '../base/quantities.js';
import { reportFailure } from '../core/report.js';
import type { Dispatcher } from './dispatch.js';

type RequestId = string | number | null;

const rpcCodes = { parse: -32700, request: -32600, unknown_method: -32601, invalid_input: -32602, internal: -32603 };
const applicationError = -32000;
const probeEveryMs = 200;

/** One client: JSON-RPC 2.0, one message a line. A client that doesn't read its replies is not read from. */
export class Connection {
  readonly #closed = new AbortController();
  readonly #gone = new AbortController();
  readonly #backlog: string[] = [];
  #inFlight = 0;
  #isGreeted = false;
  #inside: string | undefined;

  constructor(
    private readonly socket: Socket,
    private readonly dispatcher: Dispatcher,
  ) {
    setMaxListeners(0, this.#closed.signal, this.#gone.signal);
    const tooLarge = () => new SalError('too_large', `A request may be at most ${formatBytes(limits.requestBytes)}.`);
    const lines = new LineSplitter(
      limits.requestBytes,
      (line) => this.#backlog.push(line),
      () => this.#refuse(null, tooLarge(), rpcCodes.request),
    );
    socket.on('data', (chunk) => {
      lines.push(chunk);
      this.#serve();
    });
    socket.on('drain', () => this.#serve());
    socket.on('end', () => {
      // A client that has only closed its own side still gets its replies, but no wait goes on for it.
      this.#closed.abort();
      this.#serve();
      this.#probe();
    });
    socket.on('error', () => socket.destroy());
    socket.on('close', () => {
      this.#closed.abort();
      this.#gone.abort(new SalError('unreachable', 'The client has gone.'));
    });
  }

  /** Only a write tells a client that has gone from one that closed its own side, and an empty write will do. */
  #probe(): void {
    const write = () => this.socket.writable && this.socket.write('', () => this.#probe());
    if (this.#inFlight > 0) {
      setTimeout(write, probeEveryMs).unref();
    }
  }

  #serve(): void {
    const hasRoom = () =>
      this.#inFlight < limits.requestsInFlightPerConnection &&
      this.socket.writableLength < limits.unsentBytesPerConnection;
    while (hasRoom() && this.#backlog.length > 0 && !this.socket.destroyed) {
      this.#inFlight++;
      void this.#answer(this.#backlog.shift() ?? '').finally(() => {
        this.#inFlight--;
        // Through the event loop, so that a flood from one client leaves turns for the others.
        setImmediate(() => this.#serve());
      });
    }
    if (this.#backlog.length > 0) {
      this.socket.pause();
    } else if (this.socket.readableEnded && this.#inFlight === 0) {
      this.socket.end();
    } else {
      this.socket.resume();
    }
  }

  async #answer(line: string): Promise<void> {
    let message: { jsonrpc?: unknown; id?: unknown; method?: unknown; params?: unknown } | null;
    try {
      message = JSON.parse(line);
    } catch {
      return this.#refuse(null, new SalError('invalid_input', 'The message is not JSON.'), rpcCodes.parse);
    }
    const id = typeof message?.id === 'string' || typeof message?.id === 'number' ? message.id : null;
    if (message?.jsonrpc !== '2.0' || typeof message.method !== 'string' || id === null) {
      const error = new SalError('invalid_input', 'A request is an object with jsonrpc "2.0", an id and a method.');
      return this.#refuse(id, error, rpcCodes.request);
    }
    if (message.method === 'hello') {
      const { inside } = Object(message.params);
      this.#isGreeted = true;
      this.#inside = typeof inside === 'string' ? inside : undefined;
    }
    if (!this.#isGreeted) {
      return this.#refuse(id, new SalError('invalid_input', 'A connection opens with `hello`.'), rpcCodes.request);
    }
    try {
      const result = await this.dispatcher.dispatch(message.method, message.params ?? {}, {
        signal: this.#closed.signal,
        gone: this.#gone.signal,
        inside: this.#inside,
        progress: (progress) => {
          if (!this.socket.writableNeedDrain) {
            this.#send({ method: 'progress', params: { id, ...progress } });
          }
        },
      });
      this.#send({ id, result });
    } catch (error) {
      if (!(error instanceof SalError)) {
        reportFailure(message.method, error);
      }
      this.#refuse(id, SalError.from(error));
    }
  }

  #refuse(id: RequestId, error: SalError, code = rpcCodes[error.code as keyof typeof rpcCodes]): void {
    this.#send({ id, error: { code: code ?? applicationError, message: error.message, data: error } });
  }

  #send(message: object): void {
    if (this.socket.writable) {
      this.socket.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
    }
  }
}
