import { randomUUID } from 'node:crypto';
import { SalError } from '../base/errors.js';
import { limits } from '../base/limits.js';
import type { Delivery } from '../protocol/method.js';
import type { Lease } from '../protocol/tasks.js';

/** Which interactive client controls each session. It lives in memory alone, so a restart frees every session. */
export class Controllers {
  readonly #leases = new Map<string, { token: string; expiry: NodeJS.Timeout }>();

  isControlled(sessionId: string): boolean {
    return this.#leases.has(sessionId);
  }

  /** Refuses a caller that neither holds the session, nor finds it free, nor takes it over. */
  check(sessionId: string, { controller, takeover }: Delivery): void {
    const token = this.#leases.get(sessionId)?.token;
    if (takeover || token === controller) {
      return;
    }
    const hint = 'Repeat the request with --takeover to take control.';
    const message = controller
      ? `This client no longer controls the session ${sessionId}.`
      : `Another client controls the session ${sessionId}.`;
    throw new SalError('not_controller', message, hint);
  }

  /** Whether a request with these credentials would take the session from another client. */
  displaces(sessionId: string, { controller }: Delivery): boolean {
    return this.isControlled(sessionId) && this.#leases.get(sessionId)?.token !== controller;
  }

  acquire(sessionId: string, takeover: boolean): Lease {
    this.check(sessionId, { takeover });
    return this.#grant(sessionId, randomUUID());
  }

  renew(sessionId: string, controller: string): Lease {
    this.check(sessionId, { controller });
    return this.#grant(sessionId, controller);
  }

  release(sessionId: string, controller: string): void {
    if (this.#leases.get(sessionId)?.token === controller) {
      this.revoke(sessionId);
    }
  }

  revoke(sessionId: string): void {
    clearTimeout(this.#leases.get(sessionId)?.expiry);
    this.#leases.delete(sessionId);
  }

  #grant(sessionId: string, token: string): Lease {
    this.revoke(sessionId);
    this.#leases.set(sessionId, { token, expiry: setTimeout(() => this.revoke(sessionId), limits.leaseMs) });
    return { session_id: sessionId, controller: token, ttl_ms: limits.leaseMs };
  }
}
