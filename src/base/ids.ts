import { randomFillSync } from 'node:crypto';

const alphabet = '0123456789abcdefghjkmnpqrstvwxyz';
const length = 12;
/** Filled in bulk, because each call for random bytes costs far more than the bytes. */
const entropy = new Uint8Array(length * 256);
let used = entropy.length;

/** A prefix for the kind of record, and 60 random bits in characters that are hard to misread. */
export function newId(prefix: string): string {
  if (used === entropy.length) {
    randomFillSync(entropy);
    used = 0;
  }
  used += length;
  const characters = Array.from(entropy.subarray(used - length, used), (byte) => alphabet[byte % alphabet.length]);
  return `${prefix}_${characters.join('')}`;
}
