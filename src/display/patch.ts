import { printable, printableLines } from '../base/printable.js';
import { formatCount } from '../base/quantities.js';
import type { RunResult } from '../protocol/records.js';
import { type Colour, paint } from './format.js';

export type FileStat = RunResult['changes'][number] & { added: number; removed: number; binary: boolean };

type LineKind = 'file' | 'header' | 'hunk' | 'added' | 'removed' | 'context' | 'binary' | 'data';

export interface PatchLine {
  kind: LineKind;
  text: string;
}

const kindOfSign: Record<string, LineKind> = { '@': 'hunk', '+': 'added', '-': 'removed' };
const colours: Partial<Record<LineKind, Colour>> = {
  file: 'bold',
  header: 'bold',
  hunk: 'cyan',
  added: 'green',
  removed: 'red',
};
const longestBar = 30;

/** The lines of a patch in git's format, a chunk at a time. */
export async function* patchLines(chunks: AsyncIterable<Buffer> | Buffer[]): AsyncGenerator<PatchLine[]> {
  const decoder = new TextDecoder();
  let unfinished = '';
  let kind: LineKind = 'file';
  for await (const chunk of chunks) {
    const [first, ...rest] = decoder.decode(chunk, { stream: true }).split('\n');
    const lines = [unfinished + first, ...rest];
    unfinished = lines.pop() ?? '';
    yield lines.map((text) => {
      kind = kindAfter(kind, text);
      return { kind, text };
    });
  }
}

/** A line's look doesn't tell its kind: `--- x` is a header before a hunk, and a removed line inside one. */
function kindAfter(previous: LineKind, text: string): LineKind {
  if (text.startsWith('diff --git ')) {
    return 'file';
  }
  if (previous === 'file' || previous === 'header') {
    return text.startsWith('@@') ? 'hunk' : text === 'GIT binary patch' ? 'binary' : 'header';
  }
  return previous === 'binary' || previous === 'data' ? 'data' : (kindOfSign[text.charAt(0)] ?? 'context');
}

/** Each with its colour, and without the encoded bytes of binary files. */
export function shownLines(lines: PatchLine[]): { text: string; colour?: Colour }[] {
  return lines
    .filter(({ kind }) => kind !== 'data')
    .map(({ kind, text }) => ({
      text: kind === 'binary' ? 'Binary file' : text.replace(/\r$/, ''),
      colour: colours[kind],
    }));
}

/** For a terminal, as harmless text. */
export function paintPatch(lines: PatchLine[]): string {
  return shownLines(lines)
    .map(({ text, colour }) => `${paint(printableLines(text), colour)}\n`)
    .join('');
}

export async function patchStat(chunks: AsyncIterable<Buffer> | Buffer[]): Promise<FileStat[]> {
  const files: FileStat[] = [];
  for await (const lines of patchLines(chunks)) {
    for (const line of lines) {
      count(files, line);
    }
  }
  return files;
}

function count(files: FileStat[], { kind, text }: PatchLine): void {
  const file = files.at(-1);
  if (kind === 'file' && file?.path !== pathIn(text)) {
    files.push({ path: pathIn(text), change: 'modified', added: 0, removed: 0, binary: false });
  } else if (file && (kind === 'added' || kind === 'removed')) {
    file[kind]++;
  } else if (file && kind === 'binary') {
    file.binary = true;
  } else if (file && kind === 'header' && text.startsWith('deleted file')) {
    file.change = 'deleted';
  } else if (file && kind === 'header' && text.startsWith('new file')) {
    // A file that becomes a link is deleted and then added.
    file.change = file.change === 'deleted' ? 'modified' : 'added';
  }
}

/** A result has no renames, so the line names one path twice. An unusual one is quoted, with its bytes in octal. */
function pathIn(line: string): string {
  const names = line.slice('diff --git '.length);
  const bytes = names
    .slice(0, (names.length - 1) / 2)
    .replace(/^"(.*)"$/, '$1')
    .replace(/\\(\d{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));
  return Buffer.from(bytes.slice('a/'.length), 'latin1').toString();
}

export function describeStat(files: FileStat[]): string {
  if (files.length === 0) {
    return 'Nothing changed.';
  }
  const widest = (size: (file: FileStat) => number) => files.reduce((most, file) => Math.max(most, size(file)), 0);
  const total = (sign: 'added' | 'removed') => files.reduce((sum, file) => sum + file[sign], 0);
  const nameOf = ({ path, change }: FileStat) => printable(path) + (change === 'modified' ? '' : ` (${change})`);
  const nameWidth = widest((file) => nameOf(file).length);
  const mostLines = widest(({ added, removed }) => added + removed);
  const bar = (sign: string, lines: number) =>
    sign.repeat(Math.ceil((lines * longestBar) / Math.max(longestBar, mostLines)));
  const row = (file: FileStat) => {
    const lines = String(file.added + file.removed).padStart(String(mostLines).length);
    const bars = paint(bar('+', file.added), 'green') + paint(bar('-', file.removed), 'red');
    return `${nameOf(file).padEnd(nameWidth)} | ${file.binary ? 'binary' : `${lines} ${bars}`.trimEnd()}`;
  };
  const summary = `${formatCount(files.length, 'file')} changed: ${formatCount(total('added'), 'line')} added, ${total('removed')} removed.`;
  return [...files.map(row), summary].join('\n');
}
