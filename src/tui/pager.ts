import { type Line, wrap } from './text.js';

/** Lines that are folded to a width and scrolled. A log stays at its end until it is scrolled away from there. */
export class Pager {
  #lines: Line[];
  #folded: { width: number; lines: Line[] } | undefined;
  #top: number;
  #height = 1;

  constructor(
    lines: Line[] = [],
    private readonly followsEnd = false,
  ) {
    this.#lines = lines;
    this.#top = followsEnd ? Infinity : 0;
  }

  show(lines: Line[]): void {
    this.#lines = lines;
    this.#folded = undefined;
  }

  /** What is in view, and how many lines lie below it. */
  window(width: number, height: number): { lines: Line[]; below: number } {
    if (this.#folded?.width !== width) {
      this.#folded = { width, lines: this.#lines.flatMap((line) => wrap(line, width)) };
    }
    this.#height = Math.max(1, height);
    const top = Math.min(this.#top, this.#lastTop);
    return { lines: this.#folded.lines.slice(top, top + this.#height), below: this.#lastTop - top };
  }

  /** False if the key is not one that scrolls. */
  scroll(key: string): boolean {
    const page = this.#height;
    const steps = {
      up: -1,
      k: -1,
      down: 1,
      j: 1,
      pageup: -page,
      pagedown: page,
      ' ': page,
      home: -Infinity,
      end: Infinity,
    };
    const step = steps[key as keyof typeof steps];
    if (step !== undefined) {
      const top = Math.max(0, Math.min(this.#top, this.#lastTop) + step);
      this.#top = top >= this.#lastTop && this.followsEnd ? Infinity : top;
    }
    return step !== undefined;
  }

  get #lastTop(): number {
    return Math.max(0, (this.#folded?.lines.length ?? 0) - this.#height);
  }
}
