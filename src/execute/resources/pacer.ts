/** Watching may take this share of the time. */
const dutyShare = 0.05;

/** Repeats a look at most every `leastMs`, and less often where looking is slow. */
export class Pacer {
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly leastMs: number,
    private readonly look: () => Promise<unknown>,
  ) {
    this.#timer = setTimeout(() => this.#lookAndWait(), leastMs);
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  async #lookAndWait(): Promise<void> {
    const began = performance.now();
    await this.look();
    const pauseMs = Math.max(this.leastMs, (performance.now() - began) / dutyShare);
    this.#timer &&= setTimeout(() => this.#lookAndWait(), pauseMs);
  }
}
