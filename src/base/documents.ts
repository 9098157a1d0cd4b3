import { closeSync, openSync, readSync } from 'node:fs';
import type { Scalar } from 'yaml';
import { codeOf, messageOf, SalError } from './errors.js';
import { limits } from './limits.js';
import { formatBytes } from './quantities.js';
import { fence, findJsonComment, findSlip, oddSpace, type Slip, slipError, smartQuote } from './typing-slips.js';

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
    const cause = { ENOENT: 'there is no such file', EISDIR: 'it is a directory' }[codeOf(error)] ?? messageOf(error);
    throw new SalError('invalid_input', `Can't read ${path}: ${cause}.`);
  }
}

/** The names of fields whose values have one type at any depth, however they are written. */
export interface FieldTypes {
  /** These keep their spelling, where YAML would read `0755` as 755 and `1.10` as 1.1. */
  text?: string[];
  /** These may be in quotes. */
  numbers?: string[];
  /** These are written for a reader, so curly quotes around them do no harm. */
  prose?: string[];
  /** These are split into words at ordinary spaces alone. */
  commands?: string[];
  /** In these `~` is the home directory, where YAML would read it as null. */
  directories?: string[];
  /** Keys above this depth are names that a person chose, and no fields. They keep their spelling too. */
  fromDepth?: number;
}

const syntaxHint =
  'Put a value in quotes if it holds ": " or begins with a symbol such as * @ ! [. A comment begins with #.';

/** Reads a JSON or YAML file. JSON is YAML, and the YAML parser names the line of a mistake or a repeated key. */
export async function readDocument(path: string, fields: FieldTypes): Promise<unknown> {
  return (await readLocated(path, fields)).value;
}

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** In YAML, a section whose entries are all commented out is null. */
export function withoutNulls(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value, (_key, inner) => inner ?? undefined));
}

/** A document, with a way to find the line of a field, or of the nearest that holds it. */
export async function readLocated(
  path: string,
  fields: FieldTypes,
  bounds: { maxBytes?: number; mostAliases?: number } = {},
) {
  // The parser doesn't take a lone carriage return for the end of a line, as JSON and YAML both do.
  const text = readText(path, bounds.maxBytes).replace(/\r\n?/g, '\n');
  const comment = findJsonComment(path, text);
  if (comment) {
    throw comment;
  }
  const { isMap, isPair, isSeq, LineCounter, parseDocument, visit } = await import('./yaml.js');
  const lineCounter = new LineCounter();
  try {
    const document = parseDocument(text, { merge: true, lineCounter });
    const fenced = document.errors.length > 0 && findSlip(path, text, [fence]);
    if (fenced) {
      throw fenced;
    }
    visit(document, {
      // `{ command: cut -d, -f1 }` is a command that is cut short, and a key with no value.
      Pair(_key, { key, value }, ancestors) {
        const parent = ancestors.at(-1);
        if (value === null && isMap(parent) && parent.flow && document.errors.length === 0) {
          const { line } = lineCounter.linePos((key as Scalar | null)?.range?.[0] ?? 0);
          throw new Error(
            `"${key}" at line ${line} has no value. Inside { }, a value with a comma must be put in quotes.`,
          );
        }
      },
      Scalar(key, scalar, ancestors) {
        const line = () => lineCounter.linePos(scalar.range?.[0] ?? 0).line;
        // YAML takes the `!` of `! grep x file` for a tag and drops it, which would invert the command.
        if (scalar.tag?.startsWith('!')) {
          throw new Error(`the value at line ${line()} begins with "!", so it must be put in quotes.`);
        }
        const keys = ancestors.filter(isPair).map((pair) => String((pair.key as Scalar | null)?.value));
        const isName = key === 'key' && keys.length <= (fields.fromDepth ?? 0);
        const isUnder = (names: string[] = []) =>
          keys.some((name, depth) => depth >= (fields.fromDepth ?? 0) && names.includes(name));
        const role = key === 'key' ? 'key' : (['prose', 'commands'] as const).find((kind) => isUnder(fields[kind]));
        const slip = slipIn(scalar, role);
        if (slip) {
          throw slipError(path, line(), slip);
        }
        if (scalar.source === '~' && fields.directories?.includes(keys.at(-1) ?? '')) {
          scalar.value = '~';
        } else if (isName || isUnder(fields.text)) {
          scalar.value = ['number', 'boolean'].includes(typeof scalar.value) ? scalar.source : scalar.value;
        } else if (isUnder(fields.numbers) && /^\d+$/.test(String(scalar.value))) {
          scalar.value = Number(scalar.value);
        }
      },
    });
    const [error] = document.errors;
    if (error) {
      const { line } = lineCounter.linePos(error.pos[0]);
      const slip = [oddSpace, smartQuote].find(({ pattern }) => pattern.test(text[error.pos[0]] ?? ''));
      throw slip ? slipError(path, line, slip) : error;
    }
    const lineOf = (field: PropertyKey[]): number => {
      const [parent, last] = [document.getIn(field.slice(0, -1), true), field.at(-1)];
      const pair = isMap(parent) ? parent.items.find(({ key }) => String(key) === last) : undefined;
      const [offset] = ((isSeq(parent) ? parent.items[last as number] : pair?.key) as Scalar | undefined)?.range ?? [];
      return offset !== undefined
        ? lineCounter.linePos(offset).line
        : field.length > 1
          ? lineOf(field.slice(0, -1))
          : 1;
    };
    return { value: document.toJS({ maxAliasCount: bounds.mostAliases ?? 100 }) as unknown, lineOf };
  } catch (error) {
    if (error instanceof SalError) {
      throw error;
    }
    throw new SalError('invalid_input', `${path} is not valid JSON or YAML: ${messageOf(error).trimEnd()}`, syntaxHint);
  }
}

/** YAML takes special spaces and curly quotes for letters, so they end up in a key or a value without an error. */
function slipIn({ type, source = '' }: Scalar, role?: 'key' | 'prose' | 'commands'): Slip | undefined {
  if (type !== 'PLAIN' || /^[ -~]*$/.test(source)) {
    return undefined;
  }
  // Its ends, and the place where `key: value` or `- item` would have had an ordinary space.
  const edges = `${source.at(0)}${source.at(-1)}${/^(?:-|[\w"”]+:)(.)/u.exec(source)?.[1] ?? ''}`;
  const unquoted = source.replace(/'[^']*'|"[^"]*"/g, '');
  if (role !== 'prose' && oddSpace.pattern.test(role ? unquoted : edges)) {
    return oddSpace;
  }
  return role !== 'prose' && smartQuote.pattern.test(source.at(0) ?? '') ? smartQuote : undefined;
}
