import { bytesOf } from '../file-names.js';

const nameCharacter = /[\w.+@~-]/;
const longestName = 255;

/** A directory's absolute path, as it may be written in the files of a tree. */
export class PathText {
  readonly #spellings: Buffer[];

  /**
   * `names` all lead to the directory. `children` are the names in it: a path as short as `/app` is also a word of
   * many programs, so it counts only where it goes on to one of them, or stands unquoted.
   */
  constructor(
    names: string[],
    private readonly children: () => Set<string> = () => new Set(),
  ) {
    const spellings = new Set(names.filter((name) => name !== '/').flatMap(spellingsOf));
    this.#spellings = [...spellings].map(bytesOf);
  }

  /** How much of one piece of a file must be seen again with the next. */
  get overlap(): number {
    return Math.max(0, ...this.#spellings.map(({ length }) => length)) + 2 * longestName;
  }

  /** The spelling in which `bytes` name the directory, if they do. */
  spellingIn(bytes: Buffer): Buffer | undefined {
    return this.#spellings.find((spelling) => this.#next(bytes, spelling, 0) >= 0);
  }

  /** In one pass, so that a replacement which itself begins with the path is not replaced again. */
  replace(bytes: Buffer, replacement: Buffer): Buffer {
    const found = this.#spellings.flatMap((spelling) => this.#places(bytes, spelling));
    const pieces: Buffer[] = [];
    let taken = 0;
    for (const { start, end } of found.sort((left, right) => left.start - right.start || right.end - left.end)) {
      if (start >= taken) {
        pieces.push(bytes.subarray(taken, start), replacement);
        taken = end;
      }
    }
    return Buffer.concat([...pieces, bytes.subarray(taken)]);
  }

  #places(bytes: Buffer, spelling: Buffer): { start: number; end: number }[] {
    const places = [];
    for (let start = this.#next(bytes, spelling, 0); start >= 0; start = this.#next(bytes, spelling, start + 1)) {
      places.push({ start, end: start + spelling.length });
    }
    return places;
  }

  #next(bytes: Buffer, spelling: Buffer, from: number): number {
    let start = bytes.indexOf(spelling, from);
    while (start >= 0 && !this.#isWholePath(bytes, start, spelling)) {
      start = bytes.indexOf(spelling, start + 1);
    }
    return start;
  }

  #isWholePath(bytes: Buffer, start: number, spelling: Buffer): boolean {
    const end = start + spelling.length;
    const before = bytes.toString('latin1', Math.max(0, start - longestName), start);
    const after = bytes.toString('utf8', end, end + longestName);
    const isShort = spelling.lastIndexOf('/') === 0;
    return beginsPath(before) && endsName(after) && (!isShort || this.#isPlainlyAPath(after));
  }

  #isPlainlyAPath(after: string): boolean {
    const child = /^\/([\w.+@~-]*)/.exec(after)?.[1];
    return child === undefined ? !/^["'`]/.test(after) : this.children().has(child);
  }
}

/** True after `=`, a quote, `file://`, `-I` or `\n`. False in the middle of a longer path, such as `/mnt` or `..`. */
function beginsPath(before: string): boolean {
  let start = before.length;
  while (start > 0 && nameCharacter.test(before.charAt(start - 1))) {
    start--;
  }
  const [word, lead] = [before.slice(start), before.charAt(start - 1)];
  return word === '' || lead === '\0' || (word.startsWith('-') && lead !== '/') || (lead === '\\' && word.length === 1);
}

/** False for a neighbour whose name only begins alike. */
function endsName(after: string): boolean {
  return !nameCharacter.test(after.charAt(0)) && !/^\p{L}/u.test(after);
}

/** A path as it is, and as shells, Make, Ninja, URLs, JSON and Python escape it. */
function spellingsOf(path: string): string[] {
  const escapeEach = (characters: RegExp, escaped: (code: string) => string) =>
    path.replace(characters, (character) => escaped(character.charCodeAt(0).toString(16)));
  return [
    path,
    path.replace(/[ #]/g, '\\$&'),
    path.replace(/[ #()&'";]/g, '\\$&'),
    path.replace(/[ :$]/g, '$$$&'),
    path.toWellFormed().split('/').map(encodeURIComponent).join('/'),
    encodeURI(path.toWellFormed()),
    escapeEach(/[^ -~]/g, (code) => `\\u${code.padStart(4, '0')}`),
  ];
}
