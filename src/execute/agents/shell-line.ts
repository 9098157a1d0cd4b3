/** One command of a pipeline or a list. */
export interface Part {
  /** The one before it. */
  operator?: string;
  /** As it was written, without its harmless redirections. */
  text: string;
  /** The program and its arguments. Undefined if a shell would expand any of them. */
  words?: string[];
  /** The harmless ones, as they were written. */
  redirections: string;
}

type Written = Pick<Part, 'operator'> & { words: string[]; redirections: string[] };

const mostParts = 32;
const mostWords = 256;
const longestLine = 16 * 1024;

const singleQuoted = /'[^']*'/.source;
/** A `$` is plain text before a quote, a bar or a bracket that closes, as in the patterns of grep. */
const doubleQuoted = /"(?:[^"\\$`]|\\.|\$(?=["|)]))*"/.source;
const word = `(?:${singleQuoted}|${doubleQuoted}|\\\\.|[^ \\t;&|<>()\`$'"\\\\])+`;
/** It must stand apart: in `-e 3>/dev/null` the 3 is a descriptor, and the option takes the word after. */
const harmlessRedirection = /(?<=[ \t])(?:2>&1|[12]?> ?\/dev\/null)(?=[ \t;|]|&&|$)/.source;
const token = new RegExp(`[ \\t]*(?:(&&|\\|\\|?|;)|(${harmlessRedirection})|(${word}))`, 'gy');
const quoting = new RegExp(`${singleQuoted}|${doubleQuoted}|\\\\.`, 'g');

/** Without the blanks around it. `trim()` would also hide a CR or a no-break space, which a shell takes for part of a word. */
export function trimBlanks(command: string): string {
  return command.replace(/^[ \t\n]+|(?<![ \t\n])[ \t\n]+$/g, '');
}

/**
 * Splits a line at `|`, `&&`, `||` and `;`. Undefined if it has anything that could write, or hide a command: a second
 * line, a variable, a substitution, a background job, or a redirection other than `2>&1` or one to /dev/null.
 */
export function partsOf(command: string): Part[] | undefined {
  const line = trimBlanks(command);
  if (line.length > longestLine || /[^\P{Cc}\t]/u.test(line)) {
    return undefined;
  }
  const commands: Written[] = [{ words: [], redirections: [] }];
  let length = 0;
  for (const [all, operator, redirection, written] of line.matchAll(token)) {
    length += all.length;
    if (operator) {
      commands.push({ operator, words: [], redirections: [] });
    } else if (redirection) {
      commands.at(-1)?.redirections.push(redirection);
    } else if (written) {
      commands.at(-1)?.words.push(written);
    }
  }
  const isWhole =
    length === line.length &&
    commands.length <= mostParts &&
    commands.flatMap(({ words }) => words).length <= mostWords &&
    commands.every(({ words }) => words.length > 0);
  return isWhole ? commands.map(toPart) : undefined;
}

function toPart({ operator, words: written, redirections }: Written): Part {
  // zsh expands a leading `=`, even after empty quotes.
  const isLiteral = (text: string) =>
    /^(?!=)[\w@%+=:,./\u00a1-\uffff-]+$/.test(text.replace(/^(''|"")+(?==)/, '').replace(quoting, '_'));
  const words = written.every(isLiteral) ? written.map(unquote) : undefined;
  return { operator, text: written.join(' '), words, redirections: redirections.join(' ') };
}

function unquote(written: string): string {
  return written.replace(quoting, (quoted) => {
    const inner = quoted.slice(1, quoted.startsWith('\\') ? undefined : -1);
    return quoted.startsWith('"') ? inner.replace(/\\(["\\$`])/g, '$1') : inner;
  });
}
