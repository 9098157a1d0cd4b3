import { addonFailure } from './addon-failure.js';

/** Every error code, with the exit status that the command line gives it. */
export const exitCodes = {
  internal: 1,
  invalid_input: 2,
  too_large: 2,
  unknown_method: 2,
  version_mismatch: 2,
  conflict: 3,
  request_conflict: 3,
  stale_revision: 3,
  consumed: 3,
  scope_changed: 3,
  limit: 3,
  already_running: 3,
  not_controller: 4,
  not_allowed: 4,
  not_found: 5,
  unreachable: 6,
  not_ready: 6,
  no_space: 6,
  acceptance_unknown: 7,
  damaged: 2,
  schema_too_new: 78,
  pin_changed: 78,
  withdrawn: 130,
} as const;

export type ErrorCode = keyof typeof exitCodes;

export interface ErrorRecord {
  /** A newer daemon may send a code that is not in `ErrorCode`. */
  code: string;
  message: string;
  hint: string | null;
  details?: Record<string, unknown>;
}

const brand = Symbol.for('sal.error');

/** An expected failure: what went wrong, and a way out. */
export class SalError extends Error {
  override readonly name = 'SalError';
  readonly [brand] = true;

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly hint: string | null = null,
    readonly details?: Record<string, unknown>,
  ) {
    super(message);
  }

  /** The launcher holds its own copy of this class, so identity can't be the test. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return typeof value === 'object' && value !== null && brand in value;
  }

  static fromRecord(record: ErrorRecord): SalError {
    return new SalError(record.code as ErrorCode, record.message, record.hint, record.details);
  }

  static from(error: unknown): SalError {
    if (['ENOSPC', 'EDQUOT'].includes(codeOf(error))) {
      return new SalError('no_space', messageOf(error), 'Free some space, and try again. See `sal du`.');
    }
    return error instanceof SalError ? error : new SalError('internal', messageOf(error), ofAddon(error)?.hint);
  }

  get exitCode(): number {
    return exitCodes[this.code] ?? 1;
  }

  toJSON(): ErrorRecord {
    return { code: this.code, message: this.message, hint: this.hint, details: this.details };
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? (ofAddon(error) ?? error).message : String(error);
}

function ofAddon(error: unknown) {
  return codeOf(error) === 'ERR_DLOPEN_FAILED' ? addonFailure((error as Error).message) : undefined;
}

/** The `code` of a system or SQLite error, or an empty string. */
export function codeOf(error: unknown): string {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === 'string' ? code : '';
}

/** Does `work`, and returns false if it fails with one of these system codes. Any other failure is thrown. */
export function tolerating(codes: string[], work: () => void): boolean {
  try {
    work();
    return true;
  } catch (error) {
    if (!codes.includes(codeOf(error))) {
      throw error;
    }
    return false;
  }
}

/** Nothing, in place of a failure that has this code. */
export function unlessFails<T>(code: ErrorCode, work: Promise<T>): Promise<T | undefined> {
  return work.catch((error) => (codeOf(error) === code ? undefined : Promise.reject(error)));
}

export function notFound(kind: string, id: string, hint: string): SalError {
  return new SalError('not_found', `There is no ${kind} ${JSON.stringify(id)}.`, hint);
}

export function withdrawn(): SalError {
  return new SalError('withdrawn', 'Interrupted before it was accepted. Nothing was defined, and nothing will run.');
}

export function requireRevision(kind: string, record: { id: string; revision: number }, given: number): void {
  if (record.revision !== given) {
    throw new SalError(
      'stale_revision',
      `The ${kind} ${record.id} is at revision ${record.revision}, not ${given}.`,
      'Inspect it again before you repeat the request.',
    );
  }
}
