import type { Duplex } from 'node:stream';
import { SalError, withdrawn } from '../base/errors.js';
import { limits } from '../base/limits.js';
import { formatBytes } from '../base/quantities.js';
import { statePaths } from '../base/state-paths.js';
import type { Hello } from '../protocol/daemon.js';
import type { MutationName, Params, QueryName, Result } from '../protocol/methods.js';
import type { Progress } from '../protocol/records.js';
import { Channel, ReplyLost } from './channel.js';
import { openSocket } from './socket.js';

export interface ClientOptions {
  /** The state directory. By default SAL_STATE, or the platform's. */
  state?: string;
  /** Opens a stream to the daemon, in place of its socket. */
  open?: () => Promise<Duplex>;
}

export interface CallOptions {
  onProgress?: (progress: Progress) => void;
}

export interface MutateOptions extends CallOptions {
  /** Withdraws a definition that is still capturing. The call then fails as `withdrawn`, unless it was accepted first. */
  signal?: AbortSignal;
}

interface Link {
  channel: Channel;
  hello: Hello;
}

const helloTimeoutMs = 15_000;
/** Room for the JSON-RPC envelope around the params. */
const envelopeBytes = 128;

/** A typed client. It connects when first used, and again after a connection is lost. It never repeats a request. */
export class SalClient {
  readonly #open: () => Promise<Duplex>;
  #link: Promise<Link> | undefined;
  #hasEnded = false;

  constructor({ state, open }: ClientOptions = {}) {
    this.#open = open ?? (() => openSocket(statePaths(state)));
  }

  /** What the daemon said of itself when the present connection opened. */
  async hello(): Promise<Hello> {
    return (await this.#connected()).hello;
  }

  /** Calls a method that commits nothing. */
  async query<Name extends QueryName>(name: Name, params: Params<Name>, options?: CallOptions): Promise<Result<Name>> {
    try {
      return (await this.#send(name, params, options)) as Result<Name>;
    } catch (error) {
      throw error instanceof ReplyLost ? new SalError('unreachable', error.message, 'See `sal daemon status`.') : error;
    }
  }

  /**
   * Calls a method that commits, under `request_id` or a new one. After `acceptance_unknown`, repeat the call with
   * the `request_id` in the error's details: it takes effect once.
   */
  async mutate<Name extends MutationName>(name: Name, params: Params<Name>, options?: MutateOptions) {
    const request_id = params.request_id ?? process.getBuiltinModule('node:crypto').randomUUID();
    try {
      return (await this.#send(name, { ...params, request_id }, options)) as Result<Name>;
    } catch (error) {
      if (error instanceof ReplyLost || (error instanceof SalError && error.code === 'acceptance_unknown')) {
        const hint = `It may have been accepted. Repeat it with --request-id ${request_id}, and it takes effect once.`;
        throw new SalError('acceptance_unknown', error.message, hint, { request_id });
      }
      throw error;
    }
  }

  /** Ends the connection. Calls under way fail, and a later call opens a new one. */
  close(): void {
    this.#link?.then(
      ({ channel }) => channel.close(),
      () => {},
    );
    this.#link = undefined;
  }

  /** Closes it for good, so that a straggling call can't open a connection that keeps the process alive. */
  end(): void {
    this.#hasEnded = true;
    this.close();
  }

  async #send(name: string, params: object, options?: MutateOptions): Promise<unknown> {
    const json = JSON.stringify(params);
    if (Buffer.byteLength(json) + envelopeBytes > limits.requestBytes) {
      throw new SalError('too_large', `A request may be at most ${formatBytes(limits.requestBytes)}.`);
    }
    const { channel } = await this.#connected();
    const { signal, onProgress } = options ?? {};
    if (!signal || !('request_id' in params)) {
      return channel.request(name, json, onProgress);
    }
    if (signal.aborted) {
      throw withdrawn();
    }
    // On the same connection, so that it can't overtake the request. An older daemon refuses it, and goes on.
    const withdraw = () =>
      channel.request('requests.withdraw', JSON.stringify({ request_id: params.request_id })).catch(() => {});
    signal.addEventListener('abort', withdraw);
    return channel.request(name, json, onProgress).finally(() => signal.removeEventListener('abort', withdraw));
  }

  async #connected(): Promise<Link> {
    if (this.#hasEnded) {
      throw new SalError('unreachable', 'The client has ended.');
    }
    this.#link ??= this.#connect();
    const attempt = this.#link;
    let link: Link | undefined;
    try {
      link = await attempt;
    } finally {
      if (!link?.channel.isOpen && this.#link === attempt) {
        this.#link = undefined;
      }
    }
    return link.channel.isOpen ? link : this.#connected();
  }

  async #connect(): Promise<Link> {
    const channel = new Channel(await this.#open());
    let isSilent = false;
    const timer = setTimeout(() => {
      isSilent = true;
      channel.close();
    }, helloTimeoutMs);
    try {
      const hello = await channel.greet();
      return { channel, hello: hello as Hello };
    } catch (error) {
      channel.close();
      // A daemon that is dying takes connections to its last moment, and drops them.
      const details = { absent: !isSilent, silent: isSilent };
      const silence = new SalError('unreachable', 'The daemon did not answer.', 'See `sal daemon status`.', details);
      throw error instanceof ReplyLost ? silence : error;
    } finally {
      clearTimeout(timer);
    }
  }
}

/** A client whose connection is open, or the reason why there can't be one. */
export async function connect(options?: ClientOptions): Promise<SalClient> {
  const client = new SalClient(options);
  await client.hello();
  return client;
}
