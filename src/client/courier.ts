import { isDeepStrictEqual } from 'node:util';
import { SalError } from '../base/errors.js';
import { isAlive } from '../executors/process-table.js';
import type { MutationName, Params, Result } from '../protocol/methods.js';
import type { CallOptions, SalClient } from './client.js';
import type { Leases } from './leases.js';
import type { Action, Outbox, OutboxEntry } from './outbox.js';
import type { Remote } from './ssh.js';

/** After this long, whoever asked for an action may no longer want it. */
const deliveredUnaskedForMs = 24 * 60 * 60 * 1000;

export interface Route {
  client: SalClient;
  outbox: Outbox;
  remote: Remote | null;
  leases?: Leases;
}

export interface Delivered {
  entry: OutboxEntry;
  error: SalError | null;
}

/** Whether a failure leaves open what the daemon would answer. */
export function isUndecided(error: unknown): boolean {
  return error instanceof SalError && (error.code === 'unreachable' || error.code === 'acceptance_unknown');
}

/** Takes actions to one daemon by way of the outbox. An action is never altered: it is repeated, or kept. */
export class Courier {
  readonly #underWay = new Set<string>();

  constructor(private readonly route: Route) {}

  /** `epoch` is that of the ledger in which the sender saw what it is acting on. */
  async send<Name extends MutationName>(action: Action<Name>, epoch: string, options?: CallOptions) {
    const entry = this.route.outbox.add(action, epoch, this.route.remote);
    return (await this.deliver(entry, options)) as Result<Name>;
  }

  async deliver(entry: OutboxEntry, { takeover, ...options }: CallOptions & { takeover?: boolean } = {}) {
    const { client, outbox, leases } = this.route;
    this.#underWay.add(entry.id);
    try {
      const controller = entry.session_id === null ? undefined : await leases?.credentialFor(entry.session_id);
      const params = { ...entry.params, controller, takeover } as Params<MutationName>;
      const reply = await client.mutate(entry.method as MutationName, params, options);
      outbox.forget(entry.id);
      return reply;
    } catch (error) {
      if (!isUndecided(error)) {
        outbox.reject(entry, SalError.from(error));
      }
      throw error;
    } finally {
      this.#underWay.delete(entry.id);
    }
  }

  /** This daemon's entries, oldest first. */
  entries(): OutboxEntry[] {
    return this.route.outbox.list().entries.filter(({ remote }) => isDeepStrictEqual(remote, this.route.remote));
  }

  /** Delivers in order what this process, or one that has ended, left pending. Stops if the daemon is lost. */
  async flush(): Promise<Delivered[]> {
    const outcomes: Delivered[] = [];
    for (const entry of this.entries()) {
      if (!this.#isDue(entry)) {
        continue;
      }
      const error = await this.#deliverUnasked(entry).then(() => null, SalError.from);
      if (isUndecided(error)) {
        break;
      }
      outcomes.push({ entry, error });
    }
    return outcomes;
  }

  #isDue({ id, state, writer }: OutboxEntry): boolean {
    const isOurs = writer.pid === process.pid || !isAlive(writer);
    return state === 'pending' && isOurs && !this.#underWay.has(id) && this.route.outbox.has(id);
  }

  async #deliverUnasked(entry: OutboxEntry): Promise<void> {
    if (Date.now() - entry.created_at > deliveredUnaskedForMs) {
      const message = 'It is over a day old, and may or may not have been accepted.';
      const error = new SalError('conflict', message, 'Retry it if it is still wanted: it takes effect once.');
      this.route.outbox.reject(entry, error);
      throw error;
    }
    await this.deliver(entry);
  }
}
