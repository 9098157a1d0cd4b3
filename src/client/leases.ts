import { unlessFails } from '../base/errors.js';
import { limits } from '../base/limits.js';
import type { Hello } from '../protocol/daemon.js';
import type { SalClient } from './client.js';

/** `watching` takes control once the session is free. `taken_over` lasts until a person asks for control again. */
export type Standing = 'controlling' | 'watching' | 'taken_over';

interface Hold {
  standing: Standing;
  /** `connection` is the greeting of the connection that it was granted on, and ends with. */
  lease?: { token: string; connection: Hello; renewedAt: number };
}

const heartbeatMs = limits.leaseMs / 3;

/** The sessions that an interactive client controls, or would like to. The tokens never leave its memory. */
export class Leases {
  readonly #holds = new Map<string, Hold>();
  readonly #heartbeat = setInterval(() => this.renew().catch(() => {}), heartbeatMs).unref();
  #turn: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly client: SalClient,
    private readonly onChange: (sessionId: string, standing: Standing) => void = () => {},
  ) {}

  standing(sessionId: string): Standing | undefined {
    return this.#holds.get(sessionId)?.standing;
  }

  /** Takes control if the session is free, or with `takeover` in any case. */
  hold(sessionId: string, takeover = false): Promise<Standing> {
    return this.#inTurn(async () => {
      const hold = this.#holds.get(sessionId) ?? { standing: 'watching' };
      await this.#acquire(sessionId, hold, takeover);
      return hold.standing;
    });
  }

  release(sessionId: string): Promise<void> {
    return this.#inTurn(async () => {
      const controller = this.#holds.get(sessionId)?.lease?.token;
      this.#holds.delete(sessionId);
      if (controller) {
        await this.client.query('sessions.release', { session_id: sessionId, controller });
      }
    });
  }

  /** Finds out now, rather than at the next heartbeat, how each session stands. */
  async renew(): Promise<void> {
    await Promise.all([...this.#holds.keys()].map((sessionId) => this.credentialFor(sessionId)));
  }

  /** After a takeover this is the old token, so that the daemon refuses what is sent with it. */
  credentialFor(sessionId: string): Promise<string | undefined> {
    return this.#inTurn(async () => {
      const hold = this.#holds.get(sessionId);
      if (hold && hold.standing !== 'taken_over') {
        await this.#keep(sessionId, hold);
      }
      return hold?.lease?.token;
    });
  }

  /** The daemon frees the sessions when the connection closes. */
  close(): void {
    clearInterval(this.#heartbeat);
    this.#holds.clear();
  }

  async #keep(session_id: string, hold: Hold): Promise<void> {
    const { lease } = hold;
    const connection = await this.client.hello();
    if (lease?.connection !== connection || Date.now() - lease.renewedAt >= limits.leaseMs) {
      return this.#acquire(session_id, hold, false);
    }
    const renewedAt = Date.now();
    if (
      await unlessFails(
        'not_controller',
        this.client.query('sessions.heartbeat', { session_id, controller: lease.token }),
      )
    ) {
      lease.renewedAt = renewedAt;
    } else {
      this.#record(session_id, hold, 'taken_over');
    }
  }

  async #acquire(session_id: string, hold: Hold, takeover: boolean): Promise<void> {
    const connection = await this.client.hello();
    if (hold.lease) {
      // The daemon may not have noticed yet that the connection which held it is gone.
      await this.client.query('sessions.release', { session_id, controller: hold.lease.token });
    }
    const renewedAt = Date.now();
    const granted = await unlessFails(
      'not_controller',
      this.client.query('sessions.acquire', { session_id, takeover }),
    );
    hold.lease = granted && { token: granted.lease.controller, connection, renewedAt };
    this.#record(session_id, hold, granted ? 'controlling' : 'watching');
  }

  #record(sessionId: string, hold: Hold, standing: Standing): void {
    const before = this.standing(sessionId);
    hold.standing = standing;
    this.#holds.set(sessionId, hold);
    if (before !== undefined && before !== standing) {
      this.onChange(sessionId, standing);
    }
  }

  /** Two renewals at once would each take the other's new lease for a rival's. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const turn = this.#turn.then(work, work);
    this.#turn = turn;
    return turn;
  }
}
