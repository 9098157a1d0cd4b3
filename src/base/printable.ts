/** Control characters, and those that reorder text or break its line. */
const unprintable = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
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

/** The JSON of a value, with escapes for the control characters that `JSON.stringify` leaves as they are. */
export function printableJson(value: unknown, indent?: number): string {
  const asEscape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value, null, indent).replace(unprintable, (found) =>
    found === '\n' ? found : asEscape(found),
  );
}
