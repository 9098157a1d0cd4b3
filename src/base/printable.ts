/** Control characters, and those that reorder text. */
const unprintable = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;
const names: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

function spell(character: string): string {
  const code = character.charCodeAt(0).toString(16);
  return names[character] ?? (code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, '0')}`);
}

/** One line that a terminal shows as it is, whatever it holds. */
export function printable(text: string): string {
  return text.replace(unprintable, spell);
}

/** The same, for text of many lines. */
export function printableLines(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(unprintable, (found) => ('\n\t'.includes(found) ? found : spell(found)));
}
