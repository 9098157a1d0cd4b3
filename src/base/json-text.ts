import { messageOf, SalError } from './errors.js';

/** Parses the text of a file, and names the line of a mistake, which Node does only from version 22. */
export function parseJson(text: string, path: string, hint: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const lineAt = (_: string, position: string) => `at line ${text.slice(0, Number(position)).split('\n').length}`;
    const cause = messageOf(error).replace(/(?:in JSON )?at position (\d+).*/, lineAt);
    throw new SalError('invalid_input', `${path} is not valid JSON: ${cause}.`, hint);
  }
}
