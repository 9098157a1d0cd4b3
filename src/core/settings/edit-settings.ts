import { closest } from 'fastest-levenshtein';
import { SalError } from '../../base/errors.js';
import { parseJson } from '../../base/json-text.js';
import { fieldsAt, validate } from '../../base/validation.js';
import { rewriteFile } from '../../storage/rewrite-file.js';
import { settingsSchema } from './schema.js';
import { readSettings, readWrittenSettings, type WrittenSettings } from './settings-file.js';

/** Every setting in force, by its dotted key. */
export function listSettings(path: string): Record<string, unknown> {
  return Object.fromEntries(flatten(readSettings(path), []));
}

/** Null for a setting that exists and has no value. */
export function getSetting(path: string, key: string): unknown {
  const parts = splitKey(key);
  const value = valueAt(readSettings(path), parts);
  if (value === undefined && !fieldsAt(settingsSchema, parts.slice(0, -1)).includes(parts.at(-1) ?? '')) {
    const nearest = closest(key, Object.keys(listSettings(path)));
    throw new SalError('invalid_input', `There is no setting "${key}".`, `The nearest is "${nearest}".`);
  }
  return value ?? null;
}

/** Sets a value as it is typed on a command line: JSON where the setting takes that, and otherwise text. */
export function setTypedSetting(path: string, key: string, typed: string): void {
  // A list with curly quotes or a trailing comma would otherwise be saved as a shell command.
  if (/^[[{]\s*[“”]|^[[{]".*,\s*[\]}]$/s.test(typed)) {
    parseJson(typed, `The value of ${key}`, 'Give a list or a group as JSON.');
  }
  editSettings(path, (written) => {
    const asText = withValue(written, splitKey(key), typed);
    try {
      const asJson = withValue(written, splitKey(key), JSON.parse(typed));
      return settingsSchema.safeParse(asJson).success || !settingsSchema.safeParse(asText).success ? asJson : asText;
    } catch {
      return asText;
    }
  });
}

/** Sets the value at `parts`, or with `undefined` puts its default back. */
export function setSetting(path: string, parts: string[], value: unknown): void {
  editSettings(path, (written) => withValue(written, parts, value));
}

export function resetSetting(path: string, key: string): void {
  if (valueAt(readWrittenSettings(path), splitKey(key)) === undefined) {
    getSetting(path, key);
  } else {
    setSetting(path, splitKey(key), undefined);
  }
}

export function resetAllSettings(path: string): void {
  rewriteFile(path, () => validText({}));
}

function editSettings(path: string, edit: (written: WrittenSettings) => WrittenSettings): void {
  rewriteFile(path, () => validText(edit(readWrittenSettings(path))));
}

function validText(written: WrittenSettings): string {
  const text = `${JSON.stringify({ version: 1, ...written }, null, 2)}\n`;
  validate(settingsSchema, JSON.parse(text), 'setting');
  return text;
}

function splitKey(key: string): string[] {
  return key.split('.');
}

function isGroup(value: unknown): value is WrittenSettings {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function valueAt(value: unknown, [first, ...rest]: string[]): unknown {
  if (first === undefined) {
    return value;
  }
  return isGroup(value) && Object.hasOwn(value, first) ? valueAt(value[first], rest) : undefined;
}

function withValue(group: unknown, [first = '', ...rest]: string[], value: unknown): WrittenSettings {
  const present = isGroup(group) ? group : {};
  return { ...present, [first]: rest.length === 0 ? value : withValue(valueAt(present, [first]), rest, value) };
}

function flatten(value: unknown, parts: string[]): [string, unknown][] {
  if (!isGroup(value) || Object.keys(value).length === 0) {
    return [[parts.join('.'), value]];
  }
  return Object.entries(value).flatMap(([name, inner]) => flatten(inner, [...parts, name]));
}
