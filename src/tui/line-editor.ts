import type { Keypress } from './terminal.js';
import { type Line, plain } from './text.js';

/** One line of input, with the usual keys of a shell. */
export class LineEditor {
  #before: string[];
  #after: string[] = [];

  constructor(text = '') {
    this.#before = Array.from(text);
  }

  get text(): string {
    return [...this.#before, ...this.#after].join('');
  }

  /** The text with its cursor, which is kept within the width. */
  line(width: number): Line {
    const [under = ' ', ...rest] = this.#after;
    const before = this.#before.length < width ? this.#before : ['…', ...this.#before.slice(2 - width)];
    return [plain(before.join('')), { text: under, isInverse: true }, plain(rest.join(''))];
  }

  press({ name, text }: Keypress): void {
    if (text !== '') {
      this.#before = [...this.#before, ...text];
    } else if (name === 'backspace') {
      this.#before.pop();
    } else if (name === 'delete') {
      this.#after.shift();
    } else if (name === 'ctrl+u') {
      this.#before = [];
    } else if (name === 'ctrl+w') {
      this.#before = Array.from(this.#before.join('').replace(/\S*\s*$/, ''));
    } else {
      this.#move(name);
    }
  }

  #move(key: string): void {
    const all = [...this.#before, ...this.#after];
    const now = this.#before.length;
    const places = {
      left: Math.max(0, now - 1),
      right: now + 1,
      home: 0,
      'ctrl+a': 0,
      end: all.length,
      'ctrl+e': all.length,
    };
    const cursor = places[key as keyof typeof places] ?? now;
    this.#before = all.slice(0, cursor);
    this.#after = all.slice(cursor);
  }
}
