/** Far longer than the way from a capture to its commit. It bounds the holds of requests that were refused. */
const unrecordedMs = 600_000;

/**
 * What work in flight needs although no record says so. A name is an artifact's digest, or the id of an occurrence,
 * which stands for its record, log, capture and result. Pruning asks and removes in one turn of the event loop.
 */
export class Holds {
  readonly #inUse = new Map<string, number>();
  readonly #results = new Map<string, Set<string>>();
  readonly #captures = new Map<object, { digests: (string | undefined)[]; until: number }>();
  readonly #watchers = new Set<Set<string>>();
  #ofEverything = 0;

  /** Keeps `names` until `work` is over. Call it in the same turn that read them from the ledger. */
  async during<T>(names: string[], work: () => T | Promise<T>): Promise<T> {
    this.#count(names, 1);
    try {
      return await work();
    } finally {
      this.#count(names, -1);
    }
  }

  /** Keeps every artifact until `work` is over, for a backup, which can't know yet which ones it will need. */
  async everything<T>(work: () => T | Promise<T>): Promise<T> {
    this.#ofEverything++;
    try {
      return await work();
    } finally {
      this.#ofEverything--;
    }
  }

  /**
   * Runs work that stores or reuses an artifact whose name is known only afterwards. If that artifact was pruned
   * meanwhile, the work is done again. `keep` is called while it is certain to be there.
   */
  async storing<T>(
    work: () => Promise<T>,
    digestOf: (value: T) => string | undefined,
    keep: (digest: string, value: T) => void,
    timesOf: (value: T) => string | undefined = () => undefined,
  ): Promise<T> {
    const removed = new Set<string>();
    this.#watchers.add(removed);
    try {
      for (;;) {
        const value = await work();
        const digest = digestOf(value);
        if (digest === undefined) {
          return value;
        }
        if (!removed.has(digest) && !removed.has(timesOf(value) ?? digest)) {
          keep(digest, value);
          return value;
        }
        removed.clear();
      }
    } finally {
      this.#watchers.delete(removed);
    }
  }

  /** Keeps a result until the occurrence of its root is resolved. */
  keepResult(root: string, digest: string): void {
    this.#results.set(root, (this.#results.get(root) ?? new Set<string>()).add(digest));
  }

  resolved(root: string): void {
    this.#results.delete(root);
  }

  /** Keeps a capture until `recorded(owner)`. */
  keepCapture(owner: object, digest: string, times?: string): void {
    this.#dropExpired();
    this.#captures.set(owner, { digests: [digest, times], until: performance.now() + unrecordedMs });
  }

  recorded(owner: object): void {
    this.#captures.delete(owner);
  }

  isOccurrenceHeld(id: string): boolean {
    return this.#inUse.has(id);
  }

  get isEverythingHeld(): boolean {
    return this.#ofEverything > 0;
  }

  isArtifactHeld(digest: string): boolean {
    this.#dropExpired();
    return (
      this.isEverythingHeld ||
      this.#inUse.has(digest) ||
      [...this.#results.values()].some((results) => results.has(digest)) ||
      [...this.#captures.values()].some((capture) => capture.digests.includes(digest))
    );
  }

  /** Pruning calls this as it takes an artifact away. */
  noteRemoval(digest: string): void {
    for (const removed of this.#watchers) {
      removed.add(digest);
    }
  }

  #count(names: string[], change: number): void {
    for (const name of names) {
      const count = (this.#inUse.get(name) ?? 0) + change;
      if (count === 0) {
        this.#inUse.delete(name);
      } else {
        this.#inUse.set(name, count);
      }
    }
  }

  #dropExpired(): void {
    for (const [owner, { until }] of this.#captures) {
      if (until > performance.now()) {
        break;
      }
      this.#captures.delete(owner);
    }
  }
}
