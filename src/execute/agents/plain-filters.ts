// Programs that only read and print, with the options under which that is so on Linux and macOS alike. Options are
// listed and never excluded, because the dangerous ones have many spellings: `sort -o`, `--out=`, `--compress-program`.

interface Grammar {
  /** As getopt has them: a colon follows one that takes a value. */
  short: string;
  /** `=` ends one that takes a value. */
  long?: string;
  /** A word that is an option only as a whole. */
  whole?: RegExp;
  /** What a value in a word of its own must look like. */
  value?: RegExp;
  /** The files that it reads, or undefined if these operands are not plain. */
  files(operands: string[], options: Set<string>): string[] | undefined;
}

const digits = '0123456789';
const allFiles = (operands: string[]) => operands;
const orHere = (files: string[]) => (files.length > 0 ? files : ['.']);
const afterPattern = (operands: string[], options: Set<string>) =>
  options.has('e') || options.has('files') ? operands : operands.slice(1);

const ofSearches =
  'color colour count files-with-matches fixed-strings ignore-case invert-match line-buffered line-number ' +
  'no-filename only-matching quiet word-regexp after-context= before-context= context= max-count=';

/** Printing some lines, or one substitution. Other commands and flags of sed write files and run programs. */
const plainSedScript = /^(\d+(,(\d+|\$))?[pdq]|s\/[^/]*\/[^/]*\/[gp]?)$/;

/** In the old syntax of head and tail, the `c` of `-99c` is a unit, and the next word is a file. */
const ends: Grammar = {
  short: 'qvn:c:',
  long: 'lines= bytes=',
  whole: /^-\d+$/,
  value: /^[+-]?\d+[a-zA-Z]{0,3}$/,
  files: allFiles,
};

const grammars: Record<string, Grammar> = {
  cat: { short: 'AbeEnsTtv', files: allFiles },
  cut: { short: 'sb:c:d:f:', files: allFiles },
  grep: {
    short: `${digits}EFGPHILachilnoqrsvwxA:B:C:e:m:`,
    long: `${ofSearches} extended-regexp recursive exclude= exclude-dir= include=`,
    files: (operands, options) =>
      (options.has('r') || options.has('recursive') ? orHere : allFiles)(afterPattern(operands, options)),
  },
  head: ends,
  ls: { short: '1AFRSadhlrt', files: orHere },
  nl: { short: 'b:n:s:v:w:', files: allFiles },
  pwd: { short: '', files: () => [] },
  rg: {
    short: 'FHINSUcilnoqsuvwxA:B:C:T:e:g:m:t:',
    long: `${ofSearches} files hidden no-heading no-ignore smart-case glob= type=`,
    files: (operands, options) => orHere(afterPattern(operands, options)),
  },
  sed: { short: 'Enr', files: ([script = '', ...files]) => (plainSedScript.test(script) ? files : undefined) },
  sort: { short: 'MVbdfghnrsuk:t:', long: 'numeric-sort reverse unique', files: allFiles },
  tail: ends,
  tr: { short: 'Ccds', files: () => [] },
  true: { short: '', files: () => [] },
  // Its second operand is a file to write, and macOS takes an option for one if it follows the first.
  uniq: { short: 'cdiuf:s:', long: 'count', files: (operands) => (operands.length === 0 ? [] : undefined) },
  wc: { short: 'Lclmw', long: 'bytes chars lines words', files: allFiles },
};

const findTests = /^-(i?name|i?path|type|m(ax|in)depth|size)$/;
const findWords = /^(-(a|and|o|or|not|empty|prune|print)|[()!])$/;

export const plainFilters = [...Object.keys(grammars), 'cd', 'echo', 'find'].sort();

/** The files that a plain filter reads, which is none if it reads its input. Undefined for any other command. */
export function filesReadBy([program = '', ...words]: string[]): string[] | undefined {
  switch (program) {
    case 'echo':
      return [];
    case 'cd':
      return words.length === 1 && /^[^+-]/.test(words[0] ?? '') ? words : undefined;
    case 'find':
      return searchedByFind(words);
    default:
      return Object.hasOwn(grammars, program) ? readUnder(grammars[program] as Grammar, words) : undefined;
  }
}

function readUnder(grammar: Grammar, words: string[]): string[] | undefined {
  const options = new Set<string>();
  const operands: string[] = [];
  /** The tools of macOS take all that follows the first operand for operands, so an option or a value there may be a file. */
  const lateWords: string[] = [];
  const rest = [...words];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word === '--') {
      operands.push(...rest.splice(0));
    } else if (!/^-./.test(word)) {
      operands.push(word);
    } else {
      const option = word.startsWith('--') ? longOption(grammar, word) : shortOptions(grammar, word);
      if (!option) {
        return undefined;
      }
      for (const name of option.names) {
        options.add(name);
      }
      const values = option.takesNextWord ? rest.splice(0, 1) : [];
      if (values.some((value) => grammar.value?.test(value) === false)) {
        return undefined;
      }
      lateWords.push(...(operands.length > 0 ? [word, ...values] : []));
    }
  }
  return grammar.files(operands, options)?.concat(lateWords);
}

/** `--color` and `--context` take the next word in one program and not in another, so both need their `=`. */
function longOption({ long = '' }: Grammar, word: string) {
  const [, name = '', value] = /^--([\w-]+)(=.*)?$/.exec(word) ?? [];
  const known = long.split(' ');
  const takesValue = known.includes(`${name}=`);
  const isAmbiguous = value === undefined && /^(colou?r|context)$/.test(name);
  return name && !isAmbiguous && (takesValue || known.includes(name))
    ? { names: [name], takesNextWord: takesValue && value === undefined }
    : undefined;
}

function shortOptions({ short, whole }: Grammar, word: string) {
  if (whole?.test(word)) {
    return { names: [], takesNextWord: false };
  }
  const letters = [...word.slice(1)];
  const valued = letters.findIndex((letter) => short.includes(`${letter}:`));
  const names = valued === -1 ? letters : letters.slice(0, valued + 1);
  return names.every((letter) => letter !== ':' && short.includes(letter))
    ? { names, takesNextWord: valued === letters.length - 1 }
    : undefined;
}

function searchedByFind(words: string[]): string[] | undefined {
  const first = words.findIndex((word) => /^[-(!]/.test(word));
  const paths = first === -1 ? words : words.slice(0, first);
  for (let index = paths.length; index < words.length; index++) {
    if (findTests.test(words[index] ?? '')) {
      index++;
    } else if (!findWords.test(words[index] ?? '')) {
      return undefined;
    }
  }
  return orHere(paths);
}
