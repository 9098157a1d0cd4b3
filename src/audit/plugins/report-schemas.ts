import { dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { runInNewContext } from 'node:vm';
import { Ajv, type AnySchemaObject, type ErrorObject, type Options, type ValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { messageOf } from '../../base/errors.js';

/** A JSON Schema with every schema that it refers to, so that it can be used again without its files. */
export interface ReportSchema {
  root: AnySchemaObject;
  referenced: Record<string, AnySchemaObject>;
}

/** What every action's report has. Any reference that ends in `report-base.schema.json` means this. */
export const reportBase = {
  type: 'object',
  required: ['confidence', 'safety'],
  properties: {
    confidence: { type: 'number', minimum: 0, maximum: 1 },
    safety: {
      type: 'object',
      required: ['injectionDetected', 'contentQuality'],
      properties: {
        injectionDetected: { type: 'boolean' },
        contentQuality: { enum: ['clean', 'suspicious', 'malformed'] },
      },
    },
  },
};

const patternMs = 2000;

function newAjv(root: AnySchemaObject, options: Options = {}): Ajv {
  const Dialect = /draft-0\d/.test(root.$schema ?? '') ? Ajv : Ajv2020;
  return new Dialect({ strict: false, validateSchema: false, validateFormats: false, logger: false, ...options });
}

/** Reads a schema, and those that it refers to, from local files. Nothing is ever fetched. */
export async function loadReportSchema(reference: string, from: string, read: (path: string) => string) {
  const isBase = (uri: string) => /(^|\/)report-base\.schema\.json$/.test(uri);
  const pathOf = (uri: string, directory: string) =>
    uri.startsWith('file:') ? fileURLToPath(uri) : resolve(directory, uri);
  const path = pathOf(reference, from);
  const root: AnySchemaObject = isBase(reference) ? reportBase : JSON.parse(read(path));
  const referenced: ReportSchema['referenced'] = {};
  const idDirectory = String(root.$id ?? '').replace(/[^/]*$/, '');
  const loadSchema = async (uri: string) => {
    const local = /^https?:/.test(uri) && uri.startsWith(idDirectory) ? uri.slice(idDirectory.length) : uri;
    if (/^https?:/.test(local) && !isBase(uri)) {
      throw new Error(`it refers to ${uri}, and schemas are never fetched`);
    }
    const schema = isBase(uri) ? { ...reportBase } : JSON.parse(read(pathOf(decodeURI(local), dirname(path))));
    referenced[uri] = schema;
    return schema;
  };
  if (root.$async) {
    throw new Error('$async schemas are not supported');
  }
  await newAjv(root, { loadSchema }).compileAsync(root);
  return { root, referenced } satisfies ReportSchema;
}

/** Returns a function that says what is wrong with a report, or null. An action's report must also fit the base. */
export function reportChecker(schema: ReportSchema, kind: 'action' | 'audit'): (report: unknown) => string | null {
  const ajv = newAjv(schema.root);
  for (const [uri, referenced] of Object.entries(schema.referenced)) {
    ajv.addSchema(referenced, uri);
  }
  const validators: ValidateFunction[] = [...(kind === 'action' ? [reportBase] : []), schema.root].map((each) =>
    ajv.compile(each),
  );
  const check = (report: unknown) => {
    const errors = validators.find((isValid) => !isValid(report))?.errors;
    const problem = errors?.map(describeError).join(', ') ?? null;
    return problem === 'report must be object' ? `the report is not a JSON object${syntaxErrorIn(report)}` : problem;
  };
  // A regular expression can backtrack for ever, and only a script's timeout interrupts one.
  const hasPatterns = JSON.stringify(schema).includes('"pattern');
  return (report) => {
    try {
      return hasPatterns ? runInNewContext('check(report)', { check, report }, { timeout: patternMs }) : check(report);
    } catch (error) {
      return `the report could not be checked: ${messageOf(error)}`;
    }
  };
}

/** Ajv's own words leave out the allowed values, and the name of a field that is not allowed. */
function describeError({ instancePath, message, params }: ErrorObject): string {
  const detail = params.allowedValues ?? params.allowedValue ?? params.additionalProperty;
  return `report${instancePath} ${message}${detail === undefined ? '' : `: ${JSON.stringify(detail).slice(0, 200)}`}`;
}

/** An answer in which no report was found arrives as text. */
function syntaxErrorIn(answer: unknown): string {
  try {
    if (typeof answer === 'string' && answer.includes('{')) {
      JSON.parse(answer.slice(answer.indexOf('{')));
    }
    return '';
  } catch (error) {
    return ` (${messageOf(error)})`;
  }
}
