import { crashPoint } from '../base/crash-points.js';
import { messageOf } from '../base/errors.js';
import type { Core } from '../core/core.js';
import type { Duty } from '../core/handlers.js';
import { reportFailure } from '../core/report.js';
import type { Occurrence } from '../protocol/records.js';
import { type Slot, Slots } from '../runs/claim/slots.js';
import { drainCancelled } from '../runs/drain.js';
import { Halt } from '../runs/halt.js';
import { recoverAttempts } from '../runs/recover.js';
import { findOccurrence, requireAdmitted, transition, unresolvedIn } from '../runs/store.js';
import { drive } from './drive.js';
import { Run } from './run.js';

interface Active {
  abort: AbortController;
  done: Promise<void>;
  isDraining: boolean;
}

/** Starts queued occurrences as slots come free, and carries out cancellations. It acts only on committed changes. */
export class Runner implements Duty {
  readonly #active = new Map<string, Active>();
  readonly #slots: Slots;
  #isOpen = false;

  constructor(private readonly core: Core) {
    this.#slots = new Slots(
      () => core.settings.current.concurrency,
      () => this.#startQueued(),
    );
    core.signals.on('occurrence', (occurrence) => core.ledger.afterCommit(() => this.#changed(occurrence)));
    core.signals.on('settings', () => this.#slots.offer());
    core.readiness.onLost((reason) => this.#interruptAll(`The daemon lost readiness: ${reason}.`));
  }

  get activeCount(): number {
    return this.#active.size;
  }

  async start(): Promise<void> {
    await recoverAttempts(this.core).catch((error) => {
      if (this.core.readiness.ready) {
        throw error;
      }
    });
    this.#isOpen = true;
    for (const occurrence of unresolvedIn(this.core, 'cancelled')) {
      this.#drain(occurrence);
    }
    this.#startQueued();
  }

  async stop(graceMs: number): Promise<void> {
    this.#isOpen = false;
    const message = 'The daemon was stopped during this attempt, which may have done part of its work.';
    const deadline = setTimeout(() => this.#interruptAll(message), graceMs);
    // A run that waits for a person would only use up the grace.
    for (const { id } of unresolvedIn(this.core, 'waiting')) {
      this.#active.get(id)?.abort.abort(Halt.blocked('interrupted', message));
    }
    await Promise.all(Array.from(this.#active.values(), (active) => active.done));
    clearTimeout(deadline);
  }

  get #mayGrant(): boolean {
    return this.#isOpen && this.core.readiness.ready;
  }

  #changed(occurrence: Occurrence): void {
    if (occurrence.state === 'queued') {
      this.#startQueued();
    } else if (occurrence.state === 'cancelled' && occurrence.resolved_at === null) {
      crashPoint('cancel-committed');
      const active = this.#active.get(occurrence.id);
      if (!active) {
        this.#drain(occurrence);
      } else if (!active.isDraining) {
        active.abort.abort(Halt.cancelled());
      }
    }
  }

  #startQueued(): void {
    const free = this.#mayGrant ? this.#slots.free : 0;
    const queued = free > 0 ? unresolvedIn(this.core, 'queued', free + this.#active.size) : [];
    for (const occurrence of queued.filter(({ id }) => !this.#active.has(id)).slice(0, free)) {
      const slot = this.#slots.take();
      this.#track(occurrence, false, (signal) => this.#drive(occurrence, signal, slot), slot);
    }
  }

  async #drive(occurrence: Occurrence, signal: AbortSignal, slot: Slot): Promise<void> {
    const { core } = this;
    try {
      await drive(new Run(core, requireAdmitted(occurrence), signal, slot), () => this.#mayGrant);
    } catch (error) {
      // Left as it is, it would be started again at once, and fail again.
      reportFailure(`Running ${occurrence.id}`, error);
      await core.ledger.write(() => {
        if (['queued', 'running'].includes(findOccurrence(core, occurrence.id)?.state ?? '')) {
          transition(core, occurrence.id, { state: 'blocked', reason: 'internal_error', message: messageOf(error) });
        }
      });
    }
  }

  #drain(occurrence: Occurrence): void {
    if (this.#mayGrant) {
      this.#track(occurrence, true, (signal) => drainCancelled(this.core, occurrence, signal));
    }
  }

  #track({ id }: Occurrence, isDraining: boolean, work: (signal: AbortSignal) => Promise<void>, slot?: Slot): void {
    const abort = new AbortController();
    const done = work(abort.signal)
      .catch((error) => reportFailure(`Settling ${id}`, error))
      .then(() => {
        this.#active.delete(id);
        const present = findOccurrence(this.core, id);
        if (!isDraining && present?.state === 'cancelled' && present.resolved_at === null) {
          this.#drain(present);
        }
        slot?.release();
        this.#startQueued();
      });
    this.#active.set(id, { abort, done, isDraining });
  }

  #interruptAll(message: string): void {
    for (const { abort } of this.#active.values()) {
      abort.abort(Halt.blocked('interrupted', message));
    }
  }
}
