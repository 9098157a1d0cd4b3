/** The start of a text, in at most `length` characters. An ellipsis marks a cut. */
export function shortened(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).replace(/\p{Cs}$/u, '')}…` : text;
}

/** A list for a message, such as `a, b and 3 more`. */
export function firstFew(names: string[], most: number): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}
