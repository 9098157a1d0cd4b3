import { EventEmitter } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { codeOf, SalError } from '../base/errors.js';
import type { Hello } from '../protocol/daemon.js';
import type { MutationName } from '../protocol/methods.js';
import type { CallOptions, SalClient } from './client.js';
import { Courier, type Delivered } from './courier.js';
import { Leases, type Standing } from './leases.js';
import { type Action, Outbox } from './outbox.js';
import type { Remote } from './ssh.js';

/** A ledger that can't be written can't record that either, so a silence this long counts as a change. */
const quietMs = 20_000;
/** A busy host's events are taken together. */
const gatherMs = 150;
const firstRetryMs = 200;
const longestRetryMs = 5000;

interface Happenings {
  /** Anything that was read from the daemon may be out of date. */
  changed: [];
  lost: [SalError];
  delivered: [Delivered];
  standing: [sessionId: string, Standing];
}

/** A person's lasting presence at one daemon: it follows events, reconnects, keeps control and empties the outbox. */
export class Attendance extends EventEmitter<Happenings> {
  readonly leases: Leases;
  readonly outbox: Outbox;
  readonly courier: Courier;
  /** Of the latest connection. */
  hello: Hello | undefined;
  readonly #ended = new AbortController();

  constructor(
    readonly client: SalClient,
    localState: string,
    readonly remote: Remote | null = null,
  ) {
    super();
    this.setMaxListeners(0);
    this.leases = new Leases(client, (sessionId, standing) => this.emit('standing', sessionId, standing));
    this.outbox = new Outbox(localState);
    this.courier = new Courier({ client, outbox: this.outbox, remote, leases: this.leases });
  }

  /** Saves an action and delivers it. While the daemon is away it stays in the outbox, and this throws. */
  async send<Name extends MutationName>(action: Action<Name>, options: CallOptions & { epoch?: string } = {}) {
    const epoch = options.epoch ?? (this.hello ?? (await this.client.hello())).epoch;
    return this.courier.send(action, epoch, { onProgress: options.onProgress });
  }

  /** Runs until `end`. `onConnect` comes before any delivery, so that it can take control first. */
  async attend(onConnect: () => Promise<void> = async () => {}): Promise<void> {
    const { signal } = this.#ended;
    for (let retryMs = firstRetryMs; !signal.aborted; retryMs = Math.min(retryMs * 2, longestRetryMs)) {
      try {
        this.hello = await this.client.hello();
        await onConnect();
        for await (const _ of this.#changes()) {
          retryMs = firstRetryMs;
          this.emit('changed');
        }
      } catch (error) {
        this.emit('lost', SalError.from(error));
      }
      await delay(retryMs, undefined, { signal }).catch(() => {});
    }
  }

  end(): void {
    this.#ended.abort();
    this.removeAllListeners();
    this.leases.close();
    this.client.end();
  }

  /** Ends when the connection has been replaced, since the new one may be to another ledger. */
  async *#changes(): AsyncGenerator<void> {
    const { client } = this;
    let { cursor } = await client.query('events.read', {});
    await this.#renewLeases();
    for (const outcome of await this.courier.flush()) {
      this.emit('delivered', outcome);
    }
    while (!this.#ended.signal.aborted && (await client.hello()) === this.hello) {
      yield;
      const page = await client.query('events.read', { after: cursor, wait_ms: quietMs });
      cursor = page.cursor;
      if (page.items.some(({ type }) => type === 'session.taken_over')) {
        await this.#renewLeases();
      }
      await delay(gatherMs);
    }
  }

  /** A restored ledger may lack a session that was held. */
  async #renewLeases(): Promise<void> {
    await this.leases.renew().catch((error) => codeOf(error) === 'not_found' || Promise.reject(error));
  }
}
