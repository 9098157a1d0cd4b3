import { closeSync, openSync, readSync } from 'node:fs';
import { codeOf, messageOf, SalError } from './errors.js';
import { limits } from './limits.js';
import { formatBytes } from './quantities.js';

/** Reads a small UTF-8 file, or standard input for `-`. The decoder drops a byte-order mark. */
export function readText(path: string, maxBytes: number = limits.documentBytes): string {
  const bytes = readAtMost(path, maxBytes + 1);
  if (bytes.length > maxBytes) {
    throw new SalError('too_large', `${path} is larger than the limit of ${formatBytes(maxBytes)}.`);
  }
  return decodeText(bytes, path);
}

export function decodeText(bytes: Uint8Array, path: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new SalError('invalid_input', `${path} is not UTF-8 text.`, 'Save it again with the UTF-8 encoding.');
  }
}

function readAtMost(path: string, maxBytes: number): Buffer {
  try {
    const descriptor = path === '-' ? 0 : openSync(path, 'r');
    try {
      const buffer = Buffer.allocUnsafe(maxBytes);
      let length = 0;
      for (let count = -1; count !== 0 && length < maxBytes; length += count) {
        count = readSync(descriptor, buffer, length, maxBytes - length, null);
      }
      return buffer.subarray(0, length);
    } finally {
      if (descriptor !== 0) {
        closeSync(descriptor);
      }
    }
  } catch (error) {
    const cause = codeOf(error) === 'ENOENT' ? 'there is no such file' : messageOf(error);
    throw new SalError('invalid_input', `Can't read ${path}: ${cause}.`);
  }
}

/**
 * Reads a JSON or YAML file. JSON is YAML, and the YAML parser names the line of a mistake or a repeated key.
 * Under the fields in `textFields`, a value keeps its spelling, where YAML would read `0755` as 755 and `1.10` as 1.1.
 */
export async function readDocument(path: string, textFields: string[] = []): Promise<unknown> {
  // The parser doesn't take a lone carriage return for the end of a line, as JSON and YAML both do.
  const text = readText(path).replace(/\r\n?/g, '\n');
  const { isPair, LineCounter, parseDocument, visit } = await import('yaml');
  const lineCounter = new LineCounter();
  try {
    const document = parseDocument(text, { merge: true, lineCounter });
    visit(document, {
      Scalar(_key, scalar, ancestors) {
        // YAML takes the `!` of `! grep x file` for a tag and drops it, which would invert the command.
        if (scalar.tag?.startsWith('!')) {
          const { line } = lineCounter.linePos(scalar.range?.[0] ?? 0);
          throw new Error(`the value at line ${line} begins with "!", so it must be put in quotes.`);
        }
        const isText = ancestors.some((ancestor) => isPair(ancestor) && textFields.includes(String(ancestor.key)));
        if (isText && ['number', 'boolean'].includes(typeof scalar.value)) {
          scalar.value = scalar.source;
        }
      },
    });
    if (document.errors[0]) {
      throw document.errors[0];
    }
    return document.toJS();
  } catch (error) {
    const hint = /[:-] +[*@]/.test(text) ? 'A value that begins with * or @ must be put in quotes.' : undefined;
    throw new SalError('invalid_input', `${path} is not valid JSON or YAML: ${messageOf(error).trimEnd()}`, hint);
  }
}
