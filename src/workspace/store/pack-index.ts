import { fstatSync, readSync } from 'node:fs';
import { sha256 } from '../../base/digest.js';
import { blockBytes, endBytes } from './tar-writer.js';

/*
 * The last member of a pack is its index: a record for each content, then zeros, and a trailer that ends with the
 * member's last block. So the index is found from the end of the file, without a walk through the tar.
 */

export interface Span {
  offset: number;
  size: number;
}

const hashBytes = 32;
const numberBytes = 6;
const recordBytes = hashBytes + 2 * numberBytes;
/** The number of records, and their hash. */
const trailerBytes = numberBytes + hashBytes;

export class PackIndex {
  constructor(private readonly records: Buffer = Buffer.alloc(0)) {}

  /** Throws if the pack has no sound index. */
  static read(descriptor: number): PackIndex {
    const end = fstatSync(descriptor).size - endBytes;
    const trailer = Buffer.alloc(trailerBytes);
    readSync(descriptor, trailer, 0, trailerBytes, Math.max(0, end - trailerBytes));
    const count = trailer.readUIntBE(0, numberBytes);
    if (memberBytes(count) <= end) {
      const records = Buffer.alloc(count * recordBytes);
      readSync(descriptor, records, 0, records.length, end - memberBytes(count));
      if (sha256(records) === trailer.toString('hex', numberBytes)) {
        return new PackIndex(records);
      }
    }
    throw new Error('its index is damaged');
  }

  static encode(spans: Map<string, Span>): Buffer {
    const member = Buffer.alloc(memberBytes(spans.size));
    let at = 0;
    for (const [hash, { offset, size }] of spans) {
      member.write(hash, at, 'hex');
      member.writeUIntBE(offset, at + hashBytes, numberBytes);
      member.writeUIntBE(size, at + hashBytes + numberBytes, numberBytes);
      at += recordBytes;
    }
    member.writeUIntBE(spans.size, member.length - trailerBytes, numberBytes);
    member.write(sha256(member.subarray(0, at)), member.length - hashBytes, 'hex');
    return member;
  }

  get count(): number {
    return this.records.length / recordBytes;
  }

  hashAt(record: number): string {
    return this.records.toString('hex', record * recordBytes, record * recordBytes + hashBytes);
  }

  /** The same as `keyOf(hashAt(record))`. */
  keyAt(record: number): number {
    return this.records.readUInt32BE(record * recordBytes) >>> 4;
  }

  spanAt(record: number): Span {
    const at = record * recordBytes + hashBytes;
    return {
      offset: this.records.readUIntBE(at, numberBytes),
      size: this.records.readUIntBE(at + numberBytes, numberBytes),
    };
  }
}

/** The first 28 bits of a hash, which V8 keeps in a map without allocating anything. */
export function keyOf(hash: string): number {
  return Number.parseInt(hash.slice(0, 7), 16);
}

/** What a content adds to a pack. */
export function packedBytes(size: number): number {
  return blockBytes + Math.ceil(size / blockBytes) * blockBytes + recordBytes;
}

function memberBytes(count: number): number {
  return Math.ceil((count * recordBytes + trailerBytes) / blockBytes) * blockBytes;
}
