/** Quotes a word so that a POSIX shell reads it back as that exact text. */
export function shellQuote(word: string): string {
  return /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** A command as a person would type it. */
export function commandText(command: string | readonly string[]): string {
  return typeof command === 'string' ? command : command.map(shellQuote).join(' ');
}

/** The options that add these patterns to a policy. */
export function allowOptions(patterns: string[]): string {
  return commandText(patterns.flatMap((pattern) => ['--allow', pattern]));
}
