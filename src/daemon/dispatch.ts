import { digestOf } from '../base/digest.js';
import { SalError, withdrawn } from '../base/errors.js';
import { validate } from '../base/validation.js';
import type { Core } from '../core/core.js';
import { recordEvent } from '../core/events.js';
import type { Call, Handlers } from '../core/handlers.js';
import { damagedRecord, stored } from '../core/stored-json.js';
import type { Delivery } from '../protocol/method.js';
import { type MethodName, type Methods, methods } from '../protocol/methods.js';
import { forgottenFingerprint } from '../upkeep/backup/restore-note.js';

export type Caller = Pick<Call, 'signal' | 'gone' | 'progress' | 'inside'>;

type Handler = (params: unknown, call: Call) => unknown;

interface SavedRequest {
  id: string;
  fingerprint: string;
}

/** A request that is under way, with its repeats. */
interface Turns {
  last?: Promise<unknown>;
  /** Made only when needed, because most requests can't be withdrawn. */
  withdrawal?: AbortController;
}

/** Checks a request and hands it to its handler, unless its request id has been answered before. */
export class Dispatcher {
  readonly #underWay = new Map<string, Turns>();

  constructor(
    private readonly core: Core,
    private readonly handlers: Handlers<Methods>,
  ) {}

  async dispatch(name: string, input: unknown, caller: Caller): Promise<unknown> {
    if (!Object.hasOwn(methods, name)) {
      const hint = 'If sal was upgraded, restart the daemon.';
      throw new SalError('unknown_method', `This daemon has no method ${JSON.stringify(name.slice(0, 100))}.`, hint);
    }
    const method = methods[name as MethodName];
    const handler = this.#holding(this.handlers[name as MethodName] as Handler);
    const params = validate(method.params, input, `request to ${name}`);
    const delivery = method.mutates ? (params as Delivery) : {};
    if (delivery.epoch !== undefined && delivery.epoch !== this.core.epoch) {
      const message = 'The request was written before the ledger was restored or replaced.';
      throw new SalError('stale_revision', message, 'Look at the present state, and make a new request.');
    }
    if (delivery.request_id === undefined) {
      return handler(params, this.#call(caller, delivery));
    }
    const request = { id: delivery.request_id, fingerprint: fingerprintOf(name, input as Record<string, unknown>) };
    return this.#inTurn(
      request.id,
      (turns) => this.#savedReply(request) ?? handler(params, this.#call(caller, delivery, request, turns)),
    );
  }

  /** An occurrence that a request names is not pruned under it. */
  #holding(handler: Handler): Handler {
    return (params, call) => {
      const { occurrence_id } = params as { occurrence_id?: string };
      return occurrence_id
        ? this.core.holds.during([occurrence_id], () => handler(params, call))
        : handler(params, call);
    };
  }

  /** A repeat that arrives while the first is under way waits for it, and then finds its reply. */
  async #inTurn(requestId: string, work: (turns: Turns) => unknown): Promise<unknown> {
    const turns = this.#underWay.get(requestId) ?? {};
    const take = () => work(turns);
    const turn = (turns.last ?? Promise.resolve()).then(take, take);
    turns.last = turn;
    this.#underWay.set(requestId, turns);
    try {
      return await turn;
    } finally {
      if (turns.last === turn) {
        this.#underWay.delete(requestId);
      }
    }
  }

  #savedReply({ id, fingerprint }: SavedRequest): unknown {
    const sql = 'SELECT fingerprint, reply FROM replies WHERE request_id = ?';
    const saved = this.core.ledger.get<{ fingerprint: string; reply: string }>(sql, id);
    if (saved?.fingerprint === forgottenFingerprint) {
      const message = `The request ${JSON.stringify(id)} was accepted before the ledger was restored or reset.`;
      throw new SalError('consumed', message, 'It may have had its effect. To do it again, use a new request id.');
    }
    if (saved && saved.fingerprint !== fingerprint) {
      const message = `The request id ${JSON.stringify(id)} was used for a different request.`;
      throw new SalError('request_conflict', message, 'Use a new request id, or repeat the first request exactly.');
    }
    const reply = saved && stored.object(saved.reply);
    if (saved && !reply) {
      const hint = 'The request was accepted. See `sal status` for what came of it.';
      throw damagedRecord(`the reply to the request ${JSON.stringify(id)}`, hint);
    }
    return reply;
  }

  #call(caller: Caller, delivery: Delivery, request?: SavedRequest, turns: Turns = {}): Call {
    const { core } = this;
    const controlled = new Set<string>();
    let withdrawal: AbortSignal | undefined;
    return {
      ...caller,
      withdrawable() {
        withdrawal = withdrawalOf(turns).signal;
        return withdrawal;
      },
      withdraw: (requestId) => {
        const other = this.#underWay.get(requestId);
        if (other) {
          withdrawalOf(other).abort(withdrawn());
        }
        return other !== undefined;
      },
      control(sessionId) {
        core.controllers.check(sessionId, delivery);
        controlled.add(sessionId);
      },
      commit: (change, options) =>
        core.ledger.write(() => {
          withdrawal?.throwIfAborted();
          const reply = change();
          for (const session_id of [...controlled].filter((id) => core.controllers.displaces(id, delivery))) {
            recordEvent(core, 'session.taken_over', {}, { session_id });
            core.ledger.afterCommit(() => core.controllers.revoke(session_id));
          }
          // An unready daemon still answers a repeated key, which changes nothing and so needs no saved reply.
          if (request && (core.readiness.ready || options?.evenIfUnready)) {
            const sql = 'INSERT INTO replies (request_id, fingerprint, reply, saved_at) VALUES (?, ?, ?, ?)';
            core.ledger.run(sql, request.id, request.fingerprint, JSON.stringify(reply), core.clock.now());
          }
          return reply;
        }, options),
    };
  }
}

function withdrawalOf(turns: Turns): AbortController {
  turns.withdrawal ??= new AbortController();
  return turns.withdrawal;
}

/**
 * Of the input as it was sent, so that defaults which a newer build adds don't alter it. The caller's PATH and
 * locale are left out with the credentials: a request repeated from another shell is the same request.
 */
function fingerprintOf(name: string, input: Record<string, unknown>): string {
  const { request_id, takeover, controller, epoch, environment, ...identity } = input;
  return digestOf([name, identity]);
}
