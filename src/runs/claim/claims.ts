import type { Core } from '../../core/core.js';
import type { Occurrence } from '../../protocol/records.js';
import { awaitsAdmission } from '../life/states.js';
import { findOccurrence, isAdmitted } from '../store.js';
import { Backoff } from './backoff.js';
import { Line, type Place } from './line.js';
import { Loans } from './loans.js';
import { type Slot, Slots } from './slots.js';

const selectPlaces = `
  SELECT id, seq, iif(definition_id IS NULL, 'single', 'scheduled') AS lane, retry_of FROM occurrences`;

/** The same as `isClaimable`. */
const claimable = `resolved_at IS NULL AND (
  state IN ('reserved', 'queued')
  OR state = 'blocked' AND job_id IS NULL AND reason IN ('provisioning', 'scope_changed'))`;

export function isClaimable(occurrence: Occurrence): boolean {
  return occurrence.state === 'queued' || awaitsAdmission(occurrence, isAdmitted(occurrence));
}

export interface Claimant {
  mayClaim(): boolean;
  start(id: string, slot: Slot): void;
}

/** Decides which run gets each slot. The line is kept in memory, and read from the ledger at the start. */
export class Claims {
  readonly #line = new Line();
  readonly #loans = new Loans();
  readonly #backoff = new Backoff((id) => this.#enter(id));
  readonly #slots: Slots;
  readonly #claimed = new Set<string>();

  constructor(
    private readonly core: Core,
    private readonly claimant: Claimant,
  ) {
    this.#slots = new Slots(
      () => core.settings.current.concurrency,
      () => this.#handOut(),
    );
    core.signals.on('settings', () => {
      this.#backoff.hurry();
      this.#slots.offer();
    });
  }

  load(): void {
    const sql = `${selectPlaces} INDEXED BY occurrences_unresolved WHERE ${claimable} ORDER BY seq`;
    for (const place of this.core.ledger.all<Place>(sql).filter(({ id }) => !this.#claimed.has(id))) {
      this.#line.add(place);
    }
    this.#handOut();
  }

  /** For each committed change of a run that is not claimed. */
  follow(occurrence: Occurrence): void {
    const { id, state } = occurrence;
    this.#backoff.forget(id);
    if (state === 'reserved' || state === 'queued') {
      this.#enter(id);
    } else {
      this.#line.remove(id);
      this.#handOut();
    }
  }

  /** Ends a claim. `occurrence` is the run as it is now. One that got nowhere is tried again only after a pause. */
  release(occurrence: Occurrence, slot: Slot, { hasMoved, tookMs }: { hasMoved: boolean; tookMs: number }): void {
    this.#claimed.delete(occurrence.id);
    this.#loans.repay(occurrence.id);
    if (isClaimable(occurrence) && (occurrence.state === 'blocked' || !hasMoved)) {
      this.#backoff.after(occurrence.id, tookMs);
    } else {
      this.follow(occurrence);
    }
    slot.release();
  }

  /** While a step of `lender` waits for `borrower`, that one may start on its slot. */
  async lending<T>(lender: string | undefined, borrower: string, wait: () => Promise<T>): Promise<T> {
    if (lender === undefined || lender === borrower || !this.#claimed.has(lender)) {
      return wait();
    }
    const withdraw = this.#loans.offer(lender, borrower);
    this.#handOut();
    return wait().finally(withdraw);
  }

  #enter(id: string): void {
    const place = this.core.ledger.get<Place>(`${selectPlaces} WHERE id = ? AND ${claimable}`, id);
    if (place && !this.#claimed.has(id)) {
      this.#line.add(place);
      this.#handOut();
    }
  }

  #handOut(): void {
    if (!this.claimant.mayClaim()) {
      return;
    }
    const mayStart = (place: Place) => this.#mayStart(place);
    while (this.#slots.free > 0) {
      const place = this.#line.takeNext(this.#slots.held, mayStart);
      if (!place) {
        break;
      }
      this.#claim(place);
    }
    this.#loans.lend((id) => {
      const place = this.#line.get(id);
      if (!place || !mayStart(place)) {
        return this.#slots.force(id);
      }
      this.#line.remove(id);
      this.#claim(place);
      return true;
    });
  }

  #claim(place: Place): void {
    this.#claimed.add(place.id);
    this.claimant.start(place.id, this.#slots.take(place));
  }

  #mayStart({ retry_of }: Place): boolean {
    return retry_of === null || findOccurrence(this.core, retry_of)?.resolved_at !== null;
  }
}
