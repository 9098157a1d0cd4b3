import { randomFillSync } from 'node:crypto';

const alphabet = '0123456789abcdefghjkmnpqrstvwxyz';

/** A prefix for the kind of record, and 60 random bits in characters that are hard to misread. */
export function newId(prefix: string): string {
  const characters = Array.from(randomFillSync(new Uint8Array(12)), (byte) => alphabet[byte % alphabet.length]);
  return `${prefix}_${characters.join('')}`;
}
