import { printableLines } from '../../../base/printable.js';
import { lastWritten } from '../../../display/last-written.js';

/** The unit in which a log is drawn and searched. */
export interface Block {
  /** The number of its first line. */
  line: number;
  lines: number;
  text: string;
  /** The colours that earlier blocks left switched on, as escape sequences. */
  carried: string;
  /** Stands before the text, such as the start of an attempt. */
  heading?: { id: string; text: string };
  /** The text as it is shown, in lower case. Kept from the first search. */
  searched?: string;
}

export interface Match {
  block: number;
  /** Which of the block's matches it is. */
  nth: number;
}

const blockLines = 50;
const blockCharacters = 8192;
/** A browser can't scroll through much more than sixteen million pixels. */
const mostBlocks = 12_000;
export const mostMatches = 10_000;

const esc = '\x1b';
const colourCode = new RegExp(`${esc}\\[([\\d;]*)m`, 'g');
/** Those that move the cursor, name the window or make a link. */
const otherCode = new RegExp(
  `${esc}(\\[(?![\\d;]*m)[0-?]*[ -/]*[@-~]|\\][^\x07${esc}\\n]*(\x07|${esc}\\\\)|\\(B)`,
  'g',
);

/** A log as it arrives, cut into blocks. Only the last block ever changes, and it is then replaced. */
export class LogText {
  blocks: Block[] = [];
  /** Whether its beginning was let go. */
  isCut = false;
  #isLastFull = true;

  append(text: string): void {
    for (let rest = text; rest !== ''; ) {
      const block = (!this.#isLastFull && this.blocks.pop()) || this.#following();
      const joined = block.text + rest;
      const { end, lines, isFull } = firstBlockOf(joined);
      this.blocks.push({ ...block, text: joined.slice(0, end), lines, searched: undefined });
      this.#isLastFull = isFull;
      rest = joined.slice(end);
    }
    if (this.blocks.length > mostBlocks) {
      this.blocks = this.blocks.slice(-mostBlocks);
      this.isCut = true;
    }
  }

  head(heading: Block['heading']): void {
    const unended = this.blocks.at(-1)?.text.match(/[^\n]$/) ? 1 : 0;
    const block = this.#following();
    this.blocks.push({ ...block, line: block.line + unended, carried: '', heading });
    this.#isLastFull = false;
  }

  #following(): Block {
    const last = this.blocks.at(-1);
    const carried = last ? coloursLeftOn(last.carried + last.text) : '';
    return { line: last ? last.line + last.lines : 1, lines: 0, text: '', carried };
  }
}

/** A block ends with a line, unless one line is longer than a block. */
function firstBlockOf(text: string) {
  const room = text.slice(0, blockCharacters);
  let [end, lines] = [0, 0];
  for (let next = room.indexOf('\n'); next !== -1 && lines < blockLines; next = room.indexOf('\n', end)) {
    [end, lines] = [next + 1, lines + 1];
  }
  const isFull = lines === blockLines || room.length === blockCharacters;
  return { end: isFull && end > 0 ? end : room.length, lines, isFull };
}

function coloursLeftOn(text: string): string {
  const codes = [...text.matchAll(colourCode)];
  const afterReset = codes.findLastIndex(([, numbers]) => /^0*$/.test(numbers ?? '')) + 1;
  return codes
    .slice(afterReset)
    .slice(-16)
    .map(([code]) => code)
    .join('');
}

/** With no code left but colours. */
export function asOnScreen(text: string): string {
  return lastWritten(text.replace(otherCode, ''));
}

export function withoutEscapes(text: string): string {
  return asOnScreen(text).replace(colourCode, '');
}

/** In lower case, but for the one letter that would change its length. */
export function folded(text: string): string {
  return text.replaceAll('İ', 'i').toLowerCase();
}

export function placesOf(wanted: string, text: string): number[] {
  const places: number[] = [];
  for (let at = wanted ? text.indexOf(wanted) : -1; at !== -1; at = text.indexOf(wanted, at + wanted.length)) {
    places.push(at);
  }
  return places;
}

export function search(blocks: Block[], wanted: string): Match[] {
  const matches: Match[] = [];
  for (const [index, block] of wanted ? blocks.entries() : []) {
    block.searched ??= folded(printableLines(withoutEscapes(block.text)));
    if (matches.push(...placesOf(wanted, block.searched).map((_, nth) => ({ block: index, nth }))) >= mostMatches) {
      break;
    }
  }
  return matches.slice(0, mostMatches);
}
