import { SalError } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import { stored } from '../../core/stored-json.js';
import type { Occurrence, Wait } from '../../protocol/records.js';
import { awaitsAdmission } from '../life/states.js';
import { findOccurrence, isAdmitted } from '../store.js';
import { Backoff } from './backoff.js';
import { heldLocks, holdsLocks } from './held-locks.js';
import { Line, type Place } from './line.js';
import { Loans } from './loans.js';
import { type Slot, Slots } from './slots.js';

const selectPlaces = `
  SELECT id, seq, iif(definition_id IS NULL, 'single', 'scheduled') AS lane, priority, locks, retry_of
  FROM occurrences`;

type PlaceRow = Omit<Place, 'locks'> & { locks: string | null };

function toPlace(row: PlaceRow): Place {
  return { ...row, locks: stored.texts(row.locks) ?? [] };
}

/** `isClaimable`, as a condition in SQL. */
const claimable = `resolved_at IS NULL AND wake_at IS NULL AND (
  state IN ('reserved', 'queued')
  OR state = 'blocked' AND job_id IS NULL AND reason IN ('provisioning', 'scope_changed'))`;

function isClaimable(occurrence: Occurrence): boolean {
  return (
    occurrence.wake_at === null &&
    (occurrence.state === 'queued' || awaitsAdmission(occurrence, isAdmitted(occurrence)))
  );
}

export interface Claimant {
  mayClaim(): boolean;
  start(id: string, slot: Slot): void;
}

/** Decides which run gets each slot and lock. The line is kept in memory, and read from the ledger at the start. */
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
    for (const { name, occurrence_id } of heldLocks(this.core)) {
      this.#line.hold(occurrence_id, [name]);
    }
    const sql = `${selectPlaces} INDEXED BY occurrences_unresolved WHERE ${claimable} ORDER BY seq`;
    for (const row of this.core.ledger.all<PlaceRow>(sql).filter(({ id }) => !this.#claimed.has(id))) {
      this.#line.add(toPlace(row));
    }
    this.#handOut();
  }

  /** The run, with what it waits for if it is in line. */
  explain(occurrence: Occurrence): Occurrence {
    if (occurrence.wake_at !== null && occurrence.reason === null) {
      return { ...occurrence, waits_for: { cause: 'time', until: occurrence.wake_at } };
    }
    const place = this.#line.get(occurrence.id);
    return place ? { ...occurrence, waits_for: this.#waitOf(place) } : occurrence;
  }

  /** For each committed change of a run that is not claimed. */
  follow(occurrence: Occurrence): void {
    const { id, state } = occurrence;
    this.#followLocks(occurrence);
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
      this.#followLocks(occurrence);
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
    this.#requireNoSharedLock(lender, borrower);
    const withdraw = this.#loans.offer(lender, borrower);
    this.#handOut();
    return wait().finally(withdraw);
  }

  #requireNoSharedLock(lender: string, borrower: string): void {
    const waiting = this.#loans.chainOf(lender);
    const lock = this.#line.get(borrower)?.locks.find((name) => waiting.includes(this.#line.holderOf(name) ?? ''));
    if (lock !== undefined) {
      const message = `${borrower} needs the lock "${lock}", which the run that waits for it holds.`;
      throw new SalError(
        'conflict',
        message,
        'It stays queued until that run ends. Leave the lock out of one of them.',
      );
    }
  }

  /** A claim takes the locks, and from the first attempt on the ledger says how long they are kept. */
  #followLocks({ id, locks }: Occurrence): void {
    if (locks.length > 0 && !this.#claimed.has(id) && !holdsLocks(this.core, id)) {
      this.#line.free(id, locks);
    }
  }

  #enter(id: string): void {
    const row = this.core.ledger.get<PlaceRow>(`${selectPlaces} WHERE id = ? AND ${claimable}`, id);
    if (row && !this.#claimed.has(id)) {
      this.#line.add(toPlace(row));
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
      // It may go ahead of others for a free lock, because they may be waiting for one that its lender holds.
      if (!place || !mayStart(place) || this.#line.lockInTheWay(place)?.held_by) {
        return this.#slots.force(id);
      }
      this.#line.take(place);
      this.#claim(place);
      return true;
    });
  }

  #claim(place: Place): void {
    this.#claimed.add(place.id);
    this.claimant.start(place.id, this.#slots.take(place));
  }

  #waitOf(place: Place): Wait {
    if (!this.#mayStart(place)) {
      return { cause: 'predecessor', behind: place.retry_of ?? undefined };
    }
    return this.#line.lockInTheWay(place) ?? { cause: 'slot' };
  }

  #mayStart({ retry_of }: Place): boolean {
    return retry_of === null || findOccurrence(this.core, retry_of)?.resolved_at !== null;
  }
}
