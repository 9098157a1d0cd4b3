export type Lane = 'scheduled' | 'single';

/** A run's place in the line. */
export interface Place {
  id: string;
  /** The order of acceptance. */
  seq: number;
  lane: Lane;
  /** The run that it is a retry of, which must be resolved before it starts. */
  retry_of: string | null;
}

/** The runs that wait for a slot. Schedules and single runs have a lane each, so that neither can starve the other. */
export class Line {
  readonly #lanes: Record<Lane, Place[]> = { scheduled: [], single: [] };
  readonly #places = new Map<string, Place>();
  #servedLast: Lane = 'single';

  get(id: string): Place | undefined {
    return this.#places.get(id);
  }

  add(place: Place): void {
    if (!this.#places.has(place.id)) {
      const lane = this.#lanes[place.lane];
      lane.splice(lane.findLastIndex(({ seq }) => seq < place.seq) + 1, 0, place);
      this.#places.set(place.id, place);
    }
  }

  remove(id: string): void {
    const place = this.#places.get(id);
    if (place) {
      this.#lanes[place.lane].splice(this.#lanes[place.lane].indexOf(place), 1);
      this.#places.delete(id);
    }
  }

  /** Takes the oldest run that may start, from the lane that holds fewer slots. Lanes that hold as many take turns. */
  takeNext(held: Record<Lane, number>, mayStart: (place: Place) => boolean): Place | undefined {
    const isSingleFirst =
      held.single === held.scheduled ? this.#servedLast === 'scheduled' : held.single < held.scheduled;
    const { single, scheduled } = this.#lanes;
    const [first, second] = isSingleFirst ? [single, scheduled] : [scheduled, single];
    const place = first.find(mayStart) ?? second.find(mayStart);
    if (place) {
      this.#servedLast = place.lane;
      this.remove(place.id);
    }
    return place;
  }
}
