import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { limits } from '../base/limits.js';
import type { SalClient } from '../client/client.js';
import type { Occurrence } from '../protocol/records.js';

export const keyPrefix = 'temporal:';
/** A chosen host may never be sent the run, as when the workflow is terminated just then. */
const promiseMs = 15_000;
/** No event tells of a lapsed promise, a new setting or a daemon's return. */
const lookAgainMs = 1000;

/**
 * How many slots the runs that are queued or running, and those promised, have or are in line for. A run of the
 * fleet counts whatever it waits for: otherwise one host would take all the runs that want some lock.
 */
export function slotsTaken(runs: Pick<Occurrence, 'key' | 'waits_for'>[], promised: string[]): number {
  const taking = runs.filter(
    ({ key, waits_for }) => key.startsWith(keyPrefix) || (waits_for?.cause ?? 'slot') === 'slot',
  );
  return taking.length + promised.filter((key) => !runs.some((run) => run.key === key)).length;
}

/** Knows whether the host can take another run, counting those that it was chosen for and has not been sent yet. */
export class Slots {
  /** When each key's promise lapses. */
  readonly #promised = new Map<string, number>();

  constructor(
    private readonly client: SalClient,
    private readonly concurrency: () => number,
  ) {}

  /** Keeps a slot for this key, if one is free. */
  async promise(key: string): Promise<boolean> {
    this.release(key);
    const isFree = await this.#hasFree();
    if (isFree) {
      this.#promised.set(key, performance.now() + promiseMs);
    }
    return isFree;
  }

  /** Keeps counting a key, however long its capture takes, until it is released. */
  hold(key: string): void {
    this.#promised.set(key, Number.POSITIVE_INFINITY);
  }

  release(key: string): void {
    this.#promised.delete(key);
  }

  async untilFree(signal: AbortSignal): Promise<void> {
    for (let after: number | undefined; ; signal.throwIfAborted()) {
      try {
        after = (await this.client.query('events.read', { after, wait_ms: after === undefined ? 0 : lookAgainMs }))
          .cursor;
        if (await this.#hasFree()) {
          return;
        }
      } catch {
        // A host without a daemon, or with settings that can't be read, offers nothing meanwhile.
        after = undefined;
        await delay(lookAgainMs);
      }
    }
  }

  async #hasFree(): Promise<boolean> {
    for (const [key, lapses] of this.#promised) {
      if (lapses < performance.now()) {
        this.release(key);
      }
    }
    // Before the list, so that a run which is accepted in between is in one or the other.
    const promised = [...this.#promised.keys()];
    const [{ daemon }, { items }] = await Promise.all([
      this.client.query('daemon.status', {}),
      this.client.query('occurrences.list', {
        unresolved: true,
        states: ['queued', 'running'],
        limit: limits.longestPage,
      }),
    ]);
    return daemon.ready && slotsTaken(items, promised) < this.concurrency();
  }
}

/**
 * Temporal's worker asks its slot supplier before each poll. This one lets it poll the shared queue only while the
 * host has a free slot, and for one choice at a time, so a full host takes nothing and the backlog stays in Temporal.
 */
export function slotSupplier(slots: Slots) {
  const permits = new EventTarget();
  let isOut = false;
  return {
    type: 'custom' as const,
    async reserveSlot(_context: unknown, signal: AbortSignal) {
      for (;;) {
        while (isOut) {
          // Temporal logs an error unless it gets the signal's own reason back.
          await once(permits, 'returned', { signal }).catch(() => signal.throwIfAborted());
        }
        await slots.untilFree(signal);
        signal.throwIfAborted();
        if (!isOut) {
          isOut = true;
          return {};
        }
      }
    },
    tryReserveSlot: () => null,
    markSlotUsed() {},
    releaseSlot() {
      isOut = false;
      permits.dispatchEvent(new Event('returned'));
    },
  };
}
