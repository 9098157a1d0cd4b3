import Anser from 'anser';
import { type CSSProperties, createElement, memo, type ReactNode } from 'react';
import { printable, printableLines } from '../../../base/printable.js';
import { asOnScreen, type Block, folded, placesOf } from './log-text.js';

interface Piece {
  text: string;
  className: string;
  style: CSSProperties;
}

/** The sixteen named colours are the theme's. Any other is given as it is. */
function colourOf(name: string | null, truecolor: string | null): string | undefined {
  const [, index] = /^ansi-palette-(\d+)$/.exec(name ?? '') ?? [];
  if (index) {
    return `rgb(${Anser.ansiToJson(`\x1b[38;5;${index}m.`).at(-1)?.fg})`;
  }
  return name === 'ansi-truecolor' ? `rgb(${truecolor})` : name ? `var(--${name.replace('bright-', '')})` : undefined;
}

function linesOf({ carried, text }: Block): Piece[][] {
  const lines: Piece[][] = [[]];
  for (const part of Anser.ansiToJson(carried + asOnScreen(text), { use_classes: true, remove_empty: true })) {
    const backgroundColor = colourOf(part.bg, part.bg_truecolor);
    const color = backgroundColor?.startsWith('var') ? 'var(--surface)' : colourOf(part.fg, part.fg_truecolor);
    const look = {
      className: part.decorations.map((name) => `ansi-${name}`).join(' '),
      style: { color, backgroundColor },
    };
    for (const [index, piece] of printableLines(part.content).split('\n').entries()) {
      if (index > 0) {
        lines.push([]);
      }
      lines.at(-1)?.push({ ...look, text: piece });
    }
  }
  return text === '' || text.endsWith('\n') ? lines.slice(0, -1) : lines;
}

/** Cuts a line's pieces at each match, which may run across colours. */
function drawn(pieces: Piece[], places: number[], length: number, current: number): ReactNode[] {
  let end = 0;
  return pieces.map(({ text, ...look }) => {
    const start = end;
    end += text.length;
    const parts: ReactNode[] = [];
    let done = 0;
    for (const [nth, place] of places.entries()) {
      const [from, to] = [Math.max(0, place - start), Math.min(text.length, place + length - start)];
      if (from < to) {
        const mark = createElement(
          'mark',
          { className: nth === current ? 'current' : undefined },
          text.slice(from, to),
        );
        parts.push(text.slice(done, from), mark);
        done = to;
      }
    }
    return createElement('span', look, ...parts, text.slice(done));
  });
}

/** `current` is which of this block's matches has the reader's attention, or -1. */
export const LogBlock = memo(({ block, wanted, current }: { block: Block; wanted: string; current: number }) => {
  let earlier = 0;
  const lines = linesOf(block).map((pieces, index) => {
    const places = placesOf(wanted, folded(pieces.map(({ text }) => text).join('')));
    const content = drawn(pieces, places, wanted.length, current - earlier);
    earlier += places.length;
    return createElement('div', { className: 'log-line', 'data-number': block.line + index }, ...content);
  });
  const heading = block.heading && <div className="log-heading">{printable(block.heading.text)}</div>;
  return createElement('div', null, heading, ...lines);
});
