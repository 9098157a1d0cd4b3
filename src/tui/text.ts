import wrapAnsi from 'wrap-ansi';
import { printable } from '../base/printable.js';
import { formatDuration } from '../base/quantities.js';
import { type Colour, stateCell } from '../display/format.js';

/** Its text is escaped when it is drawn, whoever wrote it. */
export interface Span {
  text: string;
  colour?: Colour;
  isInverse?: boolean;
}

export type Line = Span[];

const glyphs: Record<string, string> = {
  succeeded: '✓',
  completed: '✓',
  succeeded_with_exception: '~',
  failed: '✗',
  running: '●',
  active: '●',
  waiting: '?',
  blocked: '!',
  interrupted: '!',
  paused: '‖',
  skipped: '-',
  cancelled: '×',
};

export const plain = (text: string): Span => ({ text });
export const dim = (text: string): Span => ({ text, colour: 'dim' });

/** States differ in shape as well as in colour. */
export function glyph(state: string): Span {
  return { text: glyphs[state] ?? '○', colour: stateCell({ state }).colour };
}

export function lengthOf(line: Line): number {
  return line.reduce((total, { text }) => total + printable(text).length, 0);
}

export function labelled(label: string, value: string, colour?: Colour): Line {
  return [dim(label.padEnd(11)), { text: value, colour }];
}

/** The largest unit of the time to or from an instant. */
export function relativeTime(at: number): string {
  const now = Date.now();
  const amount = Math.abs(at - now) < 1000 ? null : formatDuration(Math.abs(at - now)).split(' ');
  return amount === null ? 'now' : at > now ? `in ${amount.join(' ')}` : `${amount[0]} ago`;
}

export function linesOf(text: string): Line[] {
  const lines = text === '' ? [] : text.replace(/\n$/, '').split('\n');
  return lines.map((line) => [plain(withoutTabs(line.replace(/\r$/, '')))]);
}

export function withoutTabs(text: string): string {
  return text.replaceAll('\t', '    ');
}

/** Folds the last span of a line to a width, under its own beginning. */
export function wrap(line: Line, width: number): Line[] {
  const lead = line.slice(0, -1);
  const indent = lengthOf(lead);
  const text = printable(line.at(-1)?.text ?? '');
  // No character takes more columns than it has bytes.
  if (Buffer.byteLength(text) <= width - indent || indent > width / 2) {
    return [line];
  }
  return wrapAnsi(text, width - indent, { hard: true, trim: false })
    .split(/\n ?/)
    .map((part, index) => [...(index === 0 ? lead : [plain(' '.repeat(indent))]), { ...line.at(-1), text: part }]);
}
