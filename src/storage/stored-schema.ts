import { closeSync, openSync, readSync } from 'node:fs';
import { codeOf } from '../base/errors.js';

/* Offsets and sizes are those of https://www.sqlite.org/fileformat.html. */
const signature = 'SQLite format 3\0';
const userVersionAt = 60;
const walHeaderBytes = 32;
const frameHeaderBytes = 24;
const walMagic = 0x377f0682;

type Checksum = [number, number];

/**
 * The schema of a ledger, read from its bytes: even a read-only connection would create or rewrite the files beside
 * it. It is 0 where there is no ledger yet, and null for a file that is no database.
 * Never call it while this process has the ledger open, because closing a file drops the process's locks on it.
 */
export function storedSchema(path: string): number | null {
  const logged = reading(`${path}-wal`, lastCommittedSchema);
  const header = reading(path, (descriptor) => {
    const bytes = Buffer.alloc(100);
    return readSync(descriptor, bytes) === 0 ? undefined : bytes;
  });
  if (!header) {
    return 0;
  }
  return logged ?? (header.toString('latin1').startsWith(signature) ? header.readInt32BE(userVersionAt) : null);
}

function reading<T>(path: string, read: (descriptor: number) => T): T | undefined {
  let descriptor: number;
  try {
    descriptor = openSync(path, 'r');
  } catch (error) {
    if (codeOf(error) === 'ENOENT') {
      return undefined;
    }
    throw error;
  }
  try {
    return read(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** A daemon that was killed after it migrated leaves the new schema in the write-ahead log alone. */
function lastCommittedSchema(descriptor: number): number | undefined {
  const header = Buffer.alloc(walHeaderBytes);
  readSync(descriptor, header);
  const pageBytes = header.readUInt32BE(8);
  if ((header.readUInt32BE(0) & ~1) !== walMagic || pageBytes < 512 || pageBytes > 65_536 || pageBytes % 8 !== 0) {
    return undefined;
  }
  const isLittleEndian = header.readUInt32BE(0) === walMagic;
  const frame = Buffer.alloc(frameHeaderBytes + pageBytes);
  let sum = extend([0, 0], header.subarray(0, 24), isLittleEndian);
  let written: number | undefined;
  let committed: number | undefined;
  while (readSync(descriptor, frame) === frame.length) {
    sum = extend(extend(sum, frame.subarray(0, 8), isLittleEndian), frame.subarray(frameHeaderBytes), isLittleEndian);
    const hasSalt = frame.subarray(8, 16).equals(header.subarray(16, 24));
    if (!hasSalt || sum[0] !== frame.readUInt32BE(16) || sum[1] !== frame.readUInt32BE(20)) {
      break;
    }
    if (frame.readUInt32BE(0) === 1) {
      written = frame.readInt32BE(frameHeaderBytes + userVersionAt);
    }
    if (frame.readUInt32BE(4) !== 0) {
      committed = written;
    }
  }
  return committed;
}

function extend([first, second]: Checksum, bytes: Buffer, isLittleEndian: boolean): Checksum {
  const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let at = 0; at < bytes.length; at += 8) {
    first = (first + words.getUint32(at, isLittleEndian) + second) >>> 0;
    second = (second + words.getUint32(at + 4, isLittleEndian) + first) >>> 0;
  }
  return [first, second];
}
