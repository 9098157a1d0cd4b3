import { createHmac, randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeDirectory, writeDurably } from './durable.js';

/** Enough to find a secret's value among other bytes, without keeping the value after it is rotated or removed. */
export interface Fingerprint {
  name: string;
  length: number;
  salt: string;
  hash: string;
  /** Sixteen bits of a rolling hash, which pick the few places that are worth hashing. */
  sieve: number;
}

const multiplier = 0x01000193;

function fingerprintsPath(directory: string): string {
  return join(directory, 'given-secrets.json');
}

function readFingerprints(directory: string): Fingerprint[] {
  const path = fingerprintsPath(directory);
  return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : [];
}

/** Records, before a command gets them, the values that a run has been given. */
export function noteGiven(directory: string, values: Record<string, string>): void {
  const entries = Object.entries(values);
  const known = entries.length > 0 ? readFingerprints(directory) : [];
  const fresh = entries.filter(([, value]) => !known.some((print) => isOf(print, Buffer.from(value))));
  if (fresh.length > 0) {
    makeDirectory(directory);
    const prints = fresh.map(([name, value]) => fingerprintOf(name, Buffer.from(value)));
    writeDurably(fingerprintsPath(directory), JSON.stringify([...known, ...prints]));
  }
}

/** The values that a run was given and that are not among the `present` ones. */
export function retiredSecrets(directory: string, present: Record<string, string>): Fingerprint[] {
  const values = Object.values(present).map((value) => Buffer.from(value));
  return readFingerprints(directory).filter((print) => !values.some((value) => isOf(print, value)));
}

/** Whether each of `values` is among the fingerprints. */
export function coversValues(prints: Fingerprint[], values: Record<string, string>): boolean {
  return Object.values(values).every((value) => prints.some((print) => isOf(print, Buffer.from(value))));
}

export function fingerprintOf(name: string, value: Buffer): Fingerprint {
  const salt = randomBytes(16).toString('hex');
  const rolled = value.reduce((hash, byte) => (Math.imul(hash, multiplier) + byte) | 0, 0);
  return { name, length: value.length, salt, hash: hashOf(salt, value), sieve: sieveOf(rolled) };
}

export function findByFingerprint(bytes: Buffer, print: Fingerprint): Buffer | undefined {
  const { length, sieve } = print;
  let leaving = 1;
  for (let power = 0; power < length; power++) {
    leaving = Math.imul(leaving, multiplier);
  }
  let rolled = 0;
  let refuted: number | undefined;
  for (let end = 1; end <= bytes.length; end++) {
    const left = end > length ? (bytes[end - length - 1] ?? 0) : 0;
    rolled = (Math.imul(rolled, multiplier) + (bytes[end - 1] ?? 0) - Math.imul(left, leaving)) | 0;
    // A long run of one byte would otherwise be hashed again at every place.
    if (end >= length && sieveOf(rolled) === sieve && !(rolled === refuted && left === bytes[end - 1])) {
      if (isOf(print, bytes.subarray(end - length, end))) {
        return bytes.subarray(end - length, end);
      }
      refuted = rolled;
    }
  }
  return undefined;
}

function sieveOf(rolled: number): number {
  return Math.imul(rolled, multiplier) >>> 16;
}

function isOf({ length, salt, hash }: Fingerprint, value: Buffer): boolean {
  return value.length === length && hashOf(salt, value) === hash;
}

function hashOf(salt: string, value: Buffer): string {
  return createHmac('sha256', salt).update(value).digest('hex');
}
