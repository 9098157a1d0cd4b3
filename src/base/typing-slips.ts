import { SalError } from './errors.js';

/* What chat windows, web pages and word processors do to a file. A parser's own message seldom names these causes. */

export interface Slip {
  pattern: RegExp;
  what: string;
  hint: string;
}

export const fence: Slip = {
  pattern: /^(```|~~~)|(?<![\s\S])\s+(```|~~~)/m,
  what: 'a Markdown fence',
  hint: 'Keep only the text between the two fences.',
};

export const oddSpace: Slip = {
  pattern: /(?! )[\p{Zs}\u200b\u2060\ufeff]/u,
  what: 'a no-break space or another special space',
  hint: 'Type ordinary spaces instead. If it is meant, put the value in straight quotes.',
};

export const smartQuote: Slip = {
  pattern: /[“”„‘’«»]/,
  what: 'curly ("smart") quotes',
  hint: 'Type straight quotes instead. If they are meant, put straight quotes around them.',
};

const comment: Slip = { pattern: /\/[/*]|#/, what: 'a comment', hint: 'JSON has no comments: remove it.' };
const yamlComment = 'A comment begins with # in YAML, which this file may also be.';
const trailingComma: Slip = {
  pattern: /[\]}](?<=,\s*.)/,
  what: 'a trailing comma before the bracket',
  hint: 'Remove the comma.',
};
const singleQuote: Slip = { pattern: /'/, what: 'single quotes', hint: 'JSON takes only double quotes.' };
const tabInString: Slip = { pattern: /\0/, what: 'a tab inside a string', hint: 'Write it as \\t.' };

const jsonString = /"(?:[^"\\\n]|\\.)*"/g;
const stringOrComment = new RegExp(`(${jsonString.source})|//.*|/\\*[^]*?(?:\\*/|$)`, 'g');

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split('\n').length;
}

export function slipError(path: string, line: number, { what, hint }: Slip): SalError {
  return new SalError('invalid_input', `${path} has ${what} at line ${line}.`, hint);
}

/** The error for the earliest of `slips` in a text. */
export function findSlip(path: string, text: string, slips: Slip[]): SalError | undefined {
  const found = slips.map((slip) => ({ slip, offset: text.search(slip.pattern) })).filter(({ offset }) => offset >= 0);
  const [first] = found.sort((left, right) => left.offset - right.offset);
  return first && slipError(path, lineAt(text, first.offset), first.slip);
}

/** For text that is not valid JSON. What its strings hold is no slip, so they are blanked, with NUL to mark a tab. */
export function findJsonSlip(path: string, text: string): SalError | undefined {
  const blanked = text.replace(jsonString, (string) => (string.includes('\t') ? '"\0"' : '""'));
  return (
    findSlip(path, text, [fence]) ??
    findSlip(path, blanked, [oddSpace, smartQuote, comment, trailingComma, singleQuote, tabInString])
  );
}

/** For text that would be JSON but for its comments, which YAML could take for part of a value. */
export function findJsonComment(path: string, text: string): SalError | undefined {
  const offset = Array.from(text.matchAll(stringOrComment)).find(([, string]) => !string)?.index;
  if (offset === undefined) {
    return undefined;
  }
  try {
    JSON.parse(text.replace(stringOrComment, '$1').replace(/,(?=\s*[\]}])/g, ''));
    return slipError(path, lineAt(text, offset), { ...comment, hint: `${comment.hint} ${yamlComment}` });
  } catch {
    return undefined;
  }
}
