import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { notFound, SalError } from '../base/errors.js';
import { formatBytes } from '../base/quantities.js';
import { rewriteFile } from './rewrite-file.js';

export const secretLimits = { count: 256, bytes: 32 * 1024, shortest: 4 } as const;

interface Secret {
  value: string;
  updated_at: number;
}

function secretsPath(state: string): string {
  return join(state, 'secrets.json');
}

export function readSecrets(state: string): Map<string, Secret> {
  const path = secretsPath(state);
  const secrets = existsSync(path) ? parseSecrets(readFileSync(path, 'utf8')) : new Map();
  if (!secrets) {
    const message = `${path} is not a secrets file that this build of sal can read.`;
    throw new SalError('damaged', message, 'Remove it, and set the secrets again.');
  }
  return secrets;
}

/** The parser's own message is dropped, because it quotes the text around the fault. */
function parseSecrets(text: string): Map<string, Secret> | undefined {
  try {
    const { version, secrets } = JSON.parse(text);
    const entries = Object.entries<Secret>(secrets);
    const isWhole = entries.every(([, { value }]) => typeof value === 'string' && value !== '');
    return version === 1 && isWhole ? new Map(entries) : undefined;
  } catch {
    return undefined;
  }
}

/** The named secrets, as variables for an environment. Refuses if one is not set. */
export function secretValues(state: string, names: readonly string[] = []): Record<string, string> {
  const secrets = names.length > 0 ? readSecrets(state) : undefined;
  const entries = names.map((name) => {
    const secret = secrets?.get(name);
    if (!secret) {
      throw new SalError('invalid_input', `The secret ${name} is not set.`, `Set it with \`sal secrets set ${name}\`.`);
    }
    return [name, secret.value];
  });
  return Object.fromEntries(entries);
}

/** Those of the named secrets that are set. */
export function presentSecrets(state: string, names: readonly string[] = []): Record<string, string> {
  const secrets = names.length > 0 ? [...readSecrets(state)] : [];
  return Object.fromEntries(secrets.filter(([name]) => names.includes(name)).map(([name, { value }]) => [name, value]));
}

export function setSecret(state: string, name: string, value: string, now: number): void {
  requireUsable(value);
  editSecrets(state, (secrets) => {
    secrets.set(name, { value, updated_at: now });
    if (secrets.size > secretLimits.count) {
      throw new SalError('limit', `There are ${secretLimits.count} secrets already.`, 'Remove one first.');
    }
  });
}

export function removeSecret(state: string, name: string): void {
  editSecrets(state, (secrets) => {
    if (!secrets.delete(name)) {
      throw notFound('secret', name, 'See `sal secrets list`.');
    }
  });
}

function requireUsable(value: string): void {
  if (value.trim().length < secretLimits.shortest) {
    const message = `A secret needs at least ${secretLimits.shortest} characters, or it could not be masked.`;
    throw new SalError('invalid_input', message, 'Give the value on standard input.');
  }
  if (Buffer.byteLength(value) > secretLimits.bytes) {
    throw new SalError('too_large', `A secret may be at most ${formatBytes(secretLimits.bytes)}.`);
  }
  if (value.includes('\0')) {
    throw new SalError('invalid_input', 'A secret must not contain a NUL character.', 'Give it as UTF-8 text.');
  }
}

function editSecrets(state: string, edit: (secrets: Map<string, Secret>) => void): void {
  rewriteFile(secretsPath(state), () => {
    const secrets = readSecrets(state);
    edit(secrets);
    return JSON.stringify({ version: 1, secrets: Object.fromEntries(secrets) });
  });
}
