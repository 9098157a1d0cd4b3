import { crashPoint } from '../../base/crash-points.js';
import { SalError } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import type { Duty } from '../../core/handlers.js';
import { reportFailure } from '../../core/report.js';
import type { Occurrence } from '../../protocol/records.js';
import { findOccurrence, transition, unresolvedIn } from '../../runs/store.js';
import { admit, awaitsAdmission } from './admission.js';
import type { Staging } from './staging.js';

/** Fewer than there are file threads, so that runs under way can still settle. */
const mostAtOnce = 6;
const firstRetryMs = 500;
const slowestRetryMs = 15_000;
/** However long a failing try takes, such tries use no more than this share of the time. */
const retryShare = 1 / 20;

type Staged = ReturnType<Staging['take']>;

/** Takes reservations to admission, and tries those that are blocked again under the same ids. */
export class Provisioner implements Duty {
  readonly #waiting = new Map<string, Staged>();
  readonly #active = new Set<string>();
  readonly #retries = new Map<string, { timer: NodeJS.Timeout; delayMs: number }>();
  #isOpen = false;

  constructor(
    private readonly core: Core,
    private readonly staging: Staging,
  ) {
    core.signals.on('occurrence', (occurrence) => {
      if (occurrence.state === 'reserved') {
        core.ledger.afterCommit(() => this.#reserved(occurrence));
      }
    });
    core.signals.on('settings', () => {
      for (const id of this.#retries.keys()) {
        this.#enqueue(id);
      }
    });
  }

  start(): void {
    this.#isOpen = true;
    const unresolved = [...unresolvedIn(this.core, 'reserved'), ...unresolvedIn(this.core, 'blocked')];
    for (const { id } of unresolved.filter(awaitsAdmission)) {
      this.#enqueue(id);
    }
  }

  /** Work under way is not waited for: the next daemon takes it up from any point. */
  stop(): void {
    this.#isOpen = false;
  }

  #reserved({ id, definition_id }: Occurrence): void {
    crashPoint('reservation-committed');
    this.#enqueue(id, this.staging.take(definition_id ?? ''));
  }

  #enqueue(id: string, staged?: Staged): void {
    void this.staging.discard(staged && this.#waiting.get(id));
    this.#waiting.set(id, staged ?? this.#waiting.get(id));
    this.#startWaiting();
  }

  #startWaiting(): void {
    for (const [id, staged] of this.#waiting) {
      if (!this.#isOpen || !this.core.readiness.ready || this.#active.size >= mostAtOnce) {
        return;
      }
      if (!this.#active.has(id)) {
        this.#waiting.delete(id);
        this.#active.add(id);
        void this.#try(id, staged)
          .catch((error) => reportFailure(`Provisioning ${id}`, error))
          .then(() => {
            this.#active.delete(id);
            this.#startWaiting();
          });
      }
    }
  }

  async #try(id: string, staged: Staged): Promise<void> {
    const earlier = this.#retries.get(id);
    clearTimeout(earlier?.timer);
    this.#retries.delete(id);
    const began = performance.now();
    try {
      const root = await staged;
      const occurrence = findOccurrence(this.core, id);
      await (awaitsAdmission(occurrence) ? admit(this.core, occurrence, root) : this.staging.discard(staged));
    } catch (error) {
      void this.staging.discard(staged);
      this.core.readiness.require();
      const delayMs = earlier ? Math.min(2 * earlier.delayMs, slowestRetryMs) : firstRetryMs;
      const timer = setTimeout(() => this.#enqueue(id), Math.max(delayMs, (performance.now() - began) / retryShare));
      this.#retries.set(id, { timer, delayMs });
      await this.#block(id, SalError.from(error));
    }
  }

  /** A try that fails as the last one did is no news, and writes nothing. */
  async #block(id: string, { code, message, hint }: SalError): Promise<void> {
    const { core } = this;
    const reason = code === 'scope_changed' ? code : 'provisioning';
    const advice = reason === 'scope_changed' ? 'Undo the change, or replace the schedule.' : hint;
    const told = [message, advice, 'It is tried again by itself.'].filter(Boolean).join(' ');
    await core.ledger.write(() => {
      const occurrence = findOccurrence(core, id);
      if (awaitsAdmission(occurrence) && gistOf(occurrence.message ?? '') !== gistOf(told)) {
        const remedy = reason === 'scope_changed' ? `schedules replace ${occurrence.definition_id}` : `continue ${id}`;
        transition(core, id, { state: 'blocked', reason, message: told, remedies: [`sal ${remedy}`] });
      }
    });
  }
}

/** Without the amounts and the names of scratch directories, which differ from one try to the next. */
function gistOf(message: string): string {
  return message.slice(0, 1024).replace(/_\w{12}|[\d.]+/g, '');
}
