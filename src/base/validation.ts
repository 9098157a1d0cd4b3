import { closest, distance } from 'fastest-levenshtein';
import { SalError } from './errors.js';
import type * as z from './zod.js';

const problemsShown = 8;

type Where = (path: PropertyKey[]) => string;

/** Checks outside input, and names each wrong field by its path, and by what `where` says of that. */
export function validate<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  what: string,
  where: Where = () => '',
): z.output<Schema> {
  const parsed = schema.safeParse(input, { reportInput: true, error: plainWords });
  if (parsed.success) {
    return parsed.data;
  }
  const problems = parsed.error.issues.slice(0, problemsShown).flatMap((issue) => explain(schema, issue, where));
  throw new SalError('invalid_input', `Invalid ${what}: ${problems.slice(0, problemsShown).join('; ')}.`);
}

const typeNames: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a mapping of fields',
  record: 'a mapping of names to values',
};

/** For the faults that a schema has no words of its own for. Never the value, which may be a secret. */
function plainWords(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'invalid_type':
      return `must be ${typeNames[issue.expected] ?? issue.expected}`;
    case 'invalid_value':
      return `must be ${issue.values.map((value) => JSON.stringify(value)).join(' or ')}`;
    case 'too_small':
      return issue.minimum === 1 && issue.origin !== 'number'
        ? 'must not be empty'
        : bound(issue.inclusive ? 'at least' : 'more than', issue.minimum, issue.origin);
    case 'too_big':
      return bound(issue.inclusive ? 'at most' : 'less than', issue.maximum, issue.origin);
    default:
      return undefined;
  }
}

function bound(relation: string, limit: number | bigint, origin: string): string {
  const unit = { string: 'characters', array: 'items' }[origin];
  return unit ? `must have ${relation} ${limit} ${unit}` : `must be ${relation} ${limit}`;
}

function explain(schema: z.ZodType, issue: z.core.$ZodIssue, where: Where): string[] {
  if (issue.code === 'unrecognized_keys') {
    const known = fieldsAt(schema, issue.path);
    return issue.keys.slice(0, problemsShown).map((key) => {
      const help = known.length > 0 ? ` (${suggestField(key.slice(0, 64), known)})` : '';
      return `unknown field ${pathText([...issue.path, key])}${where([...issue.path, key])}${help}`;
    });
  }
  if (issue.path.length > 0 && issue.input === undefined && issue.code !== 'custom') {
    return [`${pathText(issue.path)} is required${where(issue.path)}`];
  }
  const cause = issue.code === 'invalid_key' ? (issue.issues[0] ?? issue) : issue;
  const message = quotedNumber(cause) ?? expectedTypes(cause) ?? cause.message.replace(/^Invalid input: /, '');
  return [issue.path.length > 0 ? `${pathText(issue.path)}${where(issue.path)}: ${message}` : message];
}

/** For another word altogether, such as `run` for `command`, the nearest spelling would mislead. */
function suggestField(key: string, known: string[]): string {
  const nearest = closest(key, known);
  return distance(key, nearest) <= Math.ceil(key.length / 2)
    ? `the nearest known field is "${nearest}"`
    : `the known fields are ${[...new Set(known)].join(', ')}`;
}

/** "Must be 1" is no help to someone who wrote "1". */
function quotedNumber(issue: z.core.$ZodIssue): string | undefined {
  const wantsNumber =
    (issue.code === 'invalid_type' && issue.expected === 'number') ||
    (issue.code === 'invalid_value' && typeof issue.values[0] === 'number');
  const isQuoted = typeof issue.input === 'string' && /^\d+$/.test(issue.input);
  return wantsNumber && isQuoted ? 'must be a number, without quotes' : undefined;
}

/** Of a value that has the type of no alternative, zod says only that it is invalid. */
function expectedTypes(issue: z.core.$ZodIssue): string | undefined {
  if (issue.code !== 'invalid_union' || issue.message !== 'Invalid input') {
    return undefined;
  }
  const types = issue.errors.map(
    ([first]) => first?.code === 'invalid_type' && first.path.length === 0 && typeNames[first.expected],
  );
  return types.length > 0 && types.every(Boolean) ? `must be ${types.join(' or ')}` : undefined;
}

function pathText(path: PropertyKey[]): string {
  const parts = path.map((part) => (typeof part === 'number' ? `[${part}]` : `.${String(part).slice(0, 64)}`));
  return parts.join('').replace(/^\./, '');
}

interface Definition {
  shape?: Record<PropertyKey, z.ZodType>;
  options?: z.ZodType[];
  innerType?: z.ZodType;
  in?: z.ZodType;
  out?: z.ZodType;
  element?: z.ZodType;
  valueType?: z.ZodType;
}

/** The field names that `schema` allows in the object at `path`. */
export function fieldsAt(schema: z.ZodType, path: PropertyKey[]): string[] {
  const definition = schema.def as Definition;
  const wrapped = [definition.innerType, definition.in, definition.out, ...(definition.options ?? [])];
  const alternatives = wrapped.filter((inner) => inner !== undefined);
  if (alternatives.length > 0) {
    return alternatives.flatMap((inner) => fieldsAt(inner, path));
  }
  const [first, ...rest] = path;
  if (first === undefined) {
    return Object.keys(definition.shape ?? {});
  }
  const child = definition.shape?.[first] ?? definition.element ?? definition.valueType;
  return child ? fieldsAt(child, rest) : [];
}
