import { once } from 'node:events';

/** Work in this process of which only one may be under way for each key. */
export class UnderWay {
  readonly #ends = new Map<string, EventTarget>();

  has(key: string): boolean {
    return this.#ends.has(key);
  }

  /** Does `work` after all earlier work for the key, whatever came of that. `signal` ends the wait. */
  async inTurn<T>(key: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    for (let other = this.#ends.get(key); other; other = this.#ends.get(key)) {
      await once(other, 'end', { signal }).catch(() => signal.throwIfAborted());
    }
    const own = new EventTarget();
    this.#ends.set(key, own);
    try {
      return await work();
    } finally {
      this.#ends.delete(key);
      own.dispatchEvent(new Event('end'));
    }
  }
}
