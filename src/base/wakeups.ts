/** Lets callers sleep until a topic is announced, so that nothing has to poll. */
export class Wakeups {
  readonly #sleepers = new Map<string, Set<() => void>>();

  announce(topic: string): void {
    for (const wake of this.#sleepers.get(topic) ?? []) {
      wake();
    }
  }

  announceAll(): void {
    for (const topic of [...this.#sleepers.keys()]) {
      this.announce(topic);
    }
  }

  /** Returns at the next announcement, after `timeoutMs`, or when `signal` aborts. */
  next(topic: string, timeoutMs: number, signal: AbortSignal): Promise<void> {
    const sleepers = this.#sleepers.get(topic) ?? new Set();
    this.#sleepers.set(topic, sleepers);
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        signal.removeEventListener('abort', wake);
        sleepers.delete(wake);
        if (sleepers.size === 0) {
          this.#sleepers.delete(topic);
        }
        resolve();
      };
      const timer = setTimeout(wake, signal.aborted ? 0 : timeoutMs);
      signal.addEventListener('abort', wake);
      sleepers.add(wake);
    });
  }

  /** Calls `read` now and after each announcement, until `done` accepts its value or the time is up. */
  async until<T>(topic: string, wait: { ms: number; signal: AbortSignal }, read: () => T, done: (value: T) => boolean) {
    const deadline = performance.now() + wait.ms;
    let value = read();
    while (!done(value) && performance.now() < deadline && !wait.signal.aborted) {
      await this.next(topic, deadline - performance.now(), wait.signal);
      value = read();
    }
    return value;
  }
}
