import { trimBlanks } from './shell-line.js';

/** Quoted text in which a shell expands nothing, and escaped characters. */
const inertText = /\\.|'[^']*'|"(?:[^"\\$`]|\\.|\$\w)*"/g;

/** `inertText` overflows the stack on a quotation of some millions of characters. */
const longestPlainCommand = 1024 * 1024;

/**
 * Whether a line of shell may do more than run one program: lists, pipes, substitutions and redirections.
 * Whatever is in doubt counts as compound.
 */
function isCompound(command: string): boolean {
  return (
    command.length > longestPlainCommand ||
    /[\n\r]|\$['"]/.test(command) ||
    /[;&|<>()`'"\\]|\$[{[]/.test(command.replace(inertText, '_'))
  );
}

/** For a rule that allows. A compound command is matched only by its exact text, or by a lone `*`. */
export function coversCommand(pattern: string, command: string): boolean {
  const plain = trimBlanks(command).replace(/ 2>&1$/, '');
  if (pattern === '*' || pattern === plain || pattern === trimBlanks(command)) {
    return true;
  }
  return !isCompound(plain) && matchesWords(pattern, plain);
}

/** For a rule that denies or asks. It also matches any one command of a compound. */
export function touchesCommand(pattern: string, command: string): boolean {
  const parts = command.split(/[;&|(){}`\n]/).map((part) => part.replace(/\s+/g, ' ').trim());
  const withoutVariables = parts.map((part) => part.slice(part.search(/(?<![^ ])(?!\w+=\S* )/)));
  // Claude Code's settings spell `git push *` as `git push:*`, and a denial copied from there must still hold.
  const spellings = [pattern, pattern.replace(/:\*$/, ' *').replace(/\s+/g, ' ')];
  const candidates = [command.trim(), ...parts, ...withoutVariables];
  return spellings.some((spelling) => candidates.some((part) => matchesWords(spelling, part)));
}

/** `git status *` matches `git status` too. */
function matchesWords(pattern: string, command: string): boolean {
  return matchesWildcards(pattern, command) || (pattern.endsWith(' *') && matchesWildcards(pattern, `${command} `));
}

/** `*` stands for any text, and everything else for itself. */
export function matchesWildcards(pattern: string, text: string): boolean {
  const [first = '', ...middle] = pattern.split('*');
  const last = middle.pop();
  if (last === undefined || !text.startsWith(first)) {
    return pattern === text;
  }
  let position = first.length;
  for (const piece of middle) {
    const found = text.indexOf(piece, position);
    if (found === -1) {
      return false;
    }
    position = found + piece.length;
  }
  return text.slice(position).endsWith(last);
}
