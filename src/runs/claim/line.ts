import type { Wait } from '../../protocol/records.js';

export type Lane = 'scheduled' | 'single';

/** A run's place in the line. */
export interface Place {
  id: string;
  /** The order of acceptance. */
  seq: number;
  lane: Lane;
  priority: number;
  locks: string[];
  /** The run that it retries, which must be resolved before it starts. */
  retry_of: string | null;
}

/**
 * The runs that wait for a slot or for locks. Schedules and single runs have a lane each, so that neither can starve
 * the other. Each lock has a lane too, and goes only to the first in it, so a run that needs several is never overtaken.
 * All lanes have one order, and a run takes its locks together, so there can be no deadlock.
 */
export class Line {
  readonly #lanes: Record<Lane, Place[]> = { scheduled: [], single: [] };
  readonly #lockLanes = new Map<string, Place[]>();
  /** By the name of the lock. */
  readonly #holders = new Map<string, string>();
  readonly #places = new Map<string, Place>();
  #servedLast: Lane = 'single';

  get(id: string): Place | undefined {
    return this.#places.get(id);
  }

  add(place: Place): void {
    if (this.#places.has(place.id)) {
      return;
    }
    for (const lane of this.#lanesOf(place)) {
      lane.splice(lane.findLastIndex((other) => isAhead(other, place)) + 1, 0, place);
    }
    this.#places.set(place.id, place);
  }

  remove(id: string): void {
    const place = this.#places.get(id);
    if (!place) {
      return;
    }
    for (const lane of this.#lanesOf(place)) {
      lane.splice(lane.indexOf(place), 1);
    }
    for (const name of place.locks.filter((lock) => this.#lockLanes.get(lock)?.length === 0)) {
      this.#lockLanes.delete(name);
    }
    this.#places.delete(id);
  }

  /** Takes a run out of the line, with its locks. */
  take(place: Place): void {
    this.remove(place.id);
    this.hold(place.id, place.locks);
  }

  /**
   * Takes the first run that may start: the one of higher priority, or else that of the lane which holds fewer slots.
   * Lanes that hold as many take turns.
   */
  takeNext(held: Record<Lane, number>, mayStart: (place: Place) => boolean): Place | undefined {
    const isFree = (place: Place) => !this.lockInTheWay(place) && mayStart(place);
    const [single, scheduled] = [this.#lanes.single.find(isFree), this.#lanes.scheduled.find(isFree)];
    const lead = (single?.priority ?? 0) - (scheduled?.priority ?? 0) || held.scheduled - held.single;
    const isSingleFirst = lead === 0 ? this.#servedLast === 'scheduled' : lead > 0;
    const place = isSingleFirst ? (single ?? scheduled) : (scheduled ?? single);
    if (place) {
      this.#servedLast = place.lane;
      this.take(place);
    }
    return place;
  }

  /** A lock that another run holds or, failing that, one for which another is ahead. */
  lockInTheWay({ id, locks }: Place): Wait | undefined {
    const wanted = locks.filter((name) => this.#holders.get(name) !== id);
    const held = wanted.find((name) => this.#holders.has(name));
    if (held !== undefined) {
      return { cause: 'lock', lock: held, held_by: this.#holders.get(held) };
    }
    const firstFor = (name: string) => this.#lockLanes.get(name)?.[0]?.id;
    const contested = wanted.find((name) => firstFor(name) !== id);
    return contested === undefined ? undefined : { cause: 'lock', lock: contested, behind: firstFor(contested) };
  }

  holderOf(lock: string): string | undefined {
    return this.#holders.get(lock);
  }

  hold(id: string, locks: string[]): void {
    for (const name of locks) {
      this.#holders.set(name, id);
    }
  }

  free(id: string, locks: string[]): void {
    for (const name of locks.filter((lock) => this.#holders.get(lock) === id)) {
      this.#holders.delete(name);
    }
  }

  #lanesOf({ lane, locks }: Place): Place[][] {
    for (const name of locks.filter((lock) => !this.#lockLanes.has(lock))) {
      this.#lockLanes.set(name, []);
    }
    return [this.#lanes[lane], ...locks.map((name) => this.#lockLanes.get(name) ?? [])];
  }
}

function isAhead(one: Place, other: Place): boolean {
  return one.priority === other.priority ? one.seq < other.seq : one.priority > other.priority;
}
