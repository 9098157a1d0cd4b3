import { isAbsolute } from 'node:path';
import { readText } from '../base/documents.js';
import { fieldOf } from '../base/dotted-field.js';
import { parseJson } from '../base/json-text.js';
import { printable } from '../base/printable.js';

/* Manifests and installation records are checked by hand, to keep zod out of the supervisor. */

export type Rule = [expected: string, holds: (value: unknown) => boolean];

const isText = (value: unknown): value is string =>
  typeof value === 'string' && value !== '' && printable(value) === value;

export const rules = {
  version: ['1', (value) => value === 1],
  text: ['a line of text', isText],
  path: ['an absolute path', (value) => isText(value) && isAbsolute(value)],
  count: ['a whole number', (value) => Number.isSafeInteger(value) && Number(value) >= 0],
} satisfies Record<string, Rule>;

export function readJson(path: string, hint: string): unknown {
  return parseJson(readText(path), path, hint);
}

/** What is wrong with the first field that breaks its rule. */
export function firstFault(record: unknown, fields: Record<string, Rule>): string | undefined {
  const [name, rule] = Object.entries(fields).find(([each, [, holds]]) => !holds(fieldOf(record, each))) ?? [];
  return rule && `its ${name} must be ${rule[0]}`;
}
