const firstRetryMs = 500;
const slowestRetryMs = 15_000;
/** However long a failing try takes, such tries use no more than this share of the time. */
const retryShare = 1 / 20;

/** When the runs that could not be admitted or started go back into the line. */
export class Backoff {
  readonly #waits = new Map<string, { timer: NodeJS.Timeout; delayMs: number }>();

  constructor(private readonly onDue: (id: string) => void) {}

  after(id: string, tryTookMs: number): void {
    const earlier = this.#waits.get(id);
    clearTimeout(earlier?.timer);
    const delayMs = earlier ? Math.min(2 * earlier.delayMs, slowestRetryMs) : firstRetryMs;
    const timer = setTimeout(() => this.onDue(id), Math.max(delayMs, tryTookMs / retryShare));
    this.#waits.set(id, { timer, delayMs });
  }

  /** For a change of settings, which may have removed the cause. */
  hurry(): void {
    for (const id of [...this.#waits.keys()]) {
      this.onDue(id);
    }
  }

  forget(id: string): void {
    clearTimeout(this.#waits.get(id)?.timer);
    this.#waits.delete(id);
  }
}
