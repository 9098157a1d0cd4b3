import { closest } from 'fastest-levenshtein';
import type { z } from 'zod';
import { SalError } from './errors.js';

const problemsShown = 8;

/** Checks outside input, and names each wrong field by its path. */
export function validate<Schema extends z.ZodType>(schema: Schema, input: unknown, what: string): z.output<Schema> {
  const parsed = schema.safeParse(input, { reportInput: true });
  if (parsed.success) {
    return parsed.data;
  }
  const problems = parsed.error.issues.slice(0, problemsShown).flatMap((issue) => explain(schema, issue));
  throw new SalError('invalid_input', `Invalid ${what}: ${problems.slice(0, problemsShown).join('; ')}.`);
}

function explain(schema: z.ZodType, issue: z.core.$ZodIssue): string[] {
  if (issue.code === 'unrecognized_keys') {
    const known = fieldsAt(schema, issue.path);
    return issue.keys.slice(0, problemsShown).map((key) => {
      const nearest = known.length > 0 ? ` (the nearest known field is "${closest(key.slice(0, 64), known)}")` : '';
      return `unknown field ${pathText([...issue.path, key])}${nearest}`;
    });
  }
  if (issue.path.length > 0 && issue.input === undefined && issue.code !== 'custom') {
    return [`${pathText(issue.path)} is required`];
  }
  const cause = issue.code === 'invalid_key' ? (issue.issues[0] ?? issue) : issue;
  const message = expectedTypes(cause) ?? cause.message.replace(/^Invalid input: /, '');
  return [issue.path.length > 0 ? `${pathText(issue.path)}: ${message}` : message];
}

/** Of a value that has the type of no alternative, zod says only that it is invalid. */
function expectedTypes(issue: z.core.$ZodIssue): string | undefined {
  if (issue.code !== 'invalid_union' || issue.message !== 'Invalid input') {
    return undefined;
  }
  const types = issue.errors.map(
    ([first]) => first?.code === 'invalid_type' && first.path.length === 0 && first.expected,
  );
  return types.length > 0 && types.every(Boolean) ? `expected ${types.join(' or ')}` : undefined;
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
