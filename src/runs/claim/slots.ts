/** A run's share of the host's concurrency. A run that waits for a person gives it up meanwhile. */
export class Slot {
  #isHeld = true;

  constructor(private readonly slots: Slots) {}

  release(): void {
    if (this.#isHeld) {
      this.#isHeld = false;
      this.slots.giveBack();
    }
  }

  /** Waits for a free slot, ahead of runs that have not begun. */
  async regain(signal: AbortSignal): Promise<void> {
    if (!this.#isHeld) {
      await this.slots.wait(signal);
      this.#isHeld = true;
    }
  }
}

export class Slots {
  #used = 0;
  readonly #waiting = new Set<() => void>();

  constructor(
    private readonly capacity: () => number,
    private readonly onFree: () => void,
  ) {}

  get free(): number {
    return Math.max(0, this.capacity() - this.#used);
  }

  take(): Slot {
    this.#used++;
    return new Slot(this);
  }

  giveBack(): void {
    this.#used--;
    this.offer();
  }

  /** Hands out what is free: first to those that wait to regain a slot. */
  offer(): void {
    for (const resume of [...this.#waiting].slice(0, this.free)) {
      resume();
    }
    this.onFree();
  }

  wait(signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const giveUp = () => {
        this.#waiting.delete(resume);
        reject(signal.reason);
      };
      const resume = () => {
        this.#waiting.delete(resume);
        signal.removeEventListener('abort', giveUp);
        this.#used++;
        resolve();
      };
      signal.addEventListener('abort', giveUp, { once: true });
      this.#waiting.add(resume);
      this.offer();
    });
  }
}
