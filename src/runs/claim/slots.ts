import type { Lane, Place } from './line.js';

/** A run's share of the host's concurrency. A run that waits for a person gives it up meanwhile. */
export class Slot {
  #isHeld = true;

  constructor(
    private readonly slots: Slots,
    private readonly place: Place,
  ) {}

  release(): void {
    if (this.#isHeld) {
      this.#isHeld = false;
      this.slots.giveBack(this.place);
    }
  }

  /** Waits for a free slot, ahead of runs that have not begun. */
  async regain(signal: AbortSignal): Promise<void> {
    if (!this.#isHeld) {
      await this.slots.wait(this.place, signal);
      this.#isHeld = true;
    }
  }
}

export class Slots {
  readonly held: Record<Lane, number> = { scheduled: 0, single: 0 };
  readonly #regaining = new Map<string, () => void>();

  constructor(
    private readonly capacity: () => number,
    private readonly onFree: () => void,
  ) {}

  get free(): number {
    return Math.max(0, this.capacity() - this.held.scheduled - this.held.single);
  }

  take(place: Place): Slot {
    this.held[place.lane]++;
    return new Slot(this, place);
  }

  giveBack({ lane }: Place): void {
    this.held[lane]--;
    this.offer();
  }

  /** Hands out what is free: first to those that wait to regain a slot. */
  offer(): void {
    for (const resume of [...this.#regaining.values()].slice(0, this.free)) {
      resume();
    }
    this.onFree();
  }

  /** Gives a run back its slot even if none is free. Returns whether it was waiting for that. */
  force(id: string): boolean {
    const resume = this.#regaining.get(id);
    resume?.();
    return resume !== undefined;
  }

  wait({ id, lane }: Place, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const giveUp = () => {
        this.#regaining.delete(id);
        reject(signal.reason);
      };
      signal.addEventListener('abort', giveUp, { once: true });
      this.#regaining.set(id, () => {
        this.#regaining.delete(id);
        signal.removeEventListener('abort', giveUp);
        this.held[lane]++;
        resolve();
      });
      this.offer();
    });
  }
}
