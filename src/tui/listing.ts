import type { Page } from '../protocol/method.js';
import type { PaneName, Source } from './panes.js';
import type { Row } from './rows.js';

/** One page of a pane. The selection stays on its record as the rows around it change. */
export class Listing {
  /** Undefined until it has been read. */
  rows: Row[] | undefined;
  nextOffset: number | null = null;
  /** Until a key is pressed on Home, its selection is the first row: what matters most. */
  isUntouched = true;
  #key: string | undefined;

  /** `offsets` are those of the pages that led here, with this one's last. */
  constructor(
    readonly pane: PaneName,
    readonly source: Source | null,
    readonly offsets = [0],
    key?: string,
  ) {
    this.#key = key;
  }

  get offset(): number {
    return this.offsets.at(-1) ?? 0;
  }

  get selected(): Row | undefined {
    return this.rows?.find(({ key }) => key === this.#key);
  }

  fill({ items, next_offset }: Page<Row>): void {
    const place = Math.max(0, this.#place());
    const session = this.selected?.subject?.session_id;
    const isHome = this.pane === 'Home';
    this.rows = items;
    this.nextOffset = next_offset;
    if (isHome && this.isUntouched) {
      this.#select(0);
    } else if (!this.selected) {
      // On Home a run that stops becomes an inbox item, and the other way round.
      const heir = this.#selectable().findIndex(({ subject }) => isHome && session && subject?.session_id === session);
      this.#select(heir === -1 ? place : heir);
    }
  }

  move(step: number): void {
    this.#select(this.#place() + step);
  }

  /** The next or the previous page, if there is one. */
  turned(direction: 1 | -1): Listing | undefined {
    const later = this.nextOffset === null ? [] : [...this.offsets, this.nextOffset];
    const offsets = direction > 0 ? later : this.offsets.slice(0, -1);
    return offsets.length > 0 ? new Listing(this.pane, this.source, offsets) : undefined;
  }

  #selectable(): Row[] {
    return (this.rows ?? []).filter(({ subject }) => subject);
  }

  #place(): number {
    return this.#selectable().findIndex(({ key }) => key === this.#key);
  }

  #select(place: number): void {
    const rows = this.#selectable();
    this.#key = rows[Math.max(0, Math.min(place, rows.length - 1))]?.key;
  }
}
