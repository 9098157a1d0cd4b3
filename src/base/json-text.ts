import { messageOf, SalError } from './errors.js';
import { findJsonSlip, lineAt } from './typing-slips.js';

/** Parses the text of a file, and names the line of a mistake, which Node does only from version 22. */
export function parseJson(text: string, path: string, hint: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const slip = findJsonSlip('it', text);
    const atLine = (_: string, position: string) => `at line ${lineAt(text, Number(position))}`;
    const cause = slip?.message ?? `${messageOf(error).replace(/(?:in JSON )?at position (\d+).*/, atLine)}.`;
    throw new SalError('invalid_input', `${path} is not valid JSON: ${cause}`, hint);
  }
}
