import { createHash } from 'node:crypto';
import { closeSync, constants, fstatSync, openSync, readSync, type Stats } from 'node:fs';
import { sha256 } from '../base/digest.js';
import { onDisk } from './file-names.js';
import { readable, type ScannedEntry, stampOf, Unsteady } from './scan.js';

const tries = 5;
const buffer = Buffer.allocUnsafeSlow(1024 * 1024);

export interface Sink {
  /** Called before each try, once the entry's size and mode are up to date. */
  begin(): void;
  write(bytes: Buffer): void;
}

/** File times come from a coarse clock, so a file changed just now could change again and keep its stamp. */
export function timestampSlackMs(ctimeMs: number): number {
  return ctimeMs % 1000 === 0 ? 2000 : 25;
}

/**
 * Reads a file into `sink` and sets the entry's hash. If the file changes meanwhile, it is read again.
 * One that only ever grows, as a log does, is taken as far as it went.
 */
export function readSteadily(entry: ScannedEntry, sink?: Sink): void {
  if (entry.content) {
    entry.size = entry.content.length;
    entry.sha256 = sha256(entry.content);
    sink?.begin();
    sink?.write(entry.content);
    return;
  }
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  const descriptor = readable(entry.location, () => openSync(onDisk(entry.location), flags));
  try {
    let onlyGrows = true;
    for (let attempt = 1; ; attempt++) {
      const changed = readOnce(descriptor, entry, sink);
      if (!changed) {
        return;
      }
      onlyGrows &&= changed.size > entry.size;
      if (attempt === tries) {
        if (onlyGrows && entry.sha256 && hashBytes(descriptor, entry) === entry.sha256) {
          return;
        }
        throw new Unsteady(entry.location);
      }
      restamp(entry, changed);
    }
  } finally {
    closeSync(descriptor);
  }
}

export function readWhole(entry: ScannedEntry): Buffer {
  const pieces: Buffer[] = [];
  readSteadily(entry, { begin: () => pieces.splice(0), write: (piece) => pieces.push(Buffer.from(piece)) });
  return Buffer.concat(pieces);
}

/** Returns the file's new status, unless it was the same from the scan, or the last try, to the end of the read. */
function readOnce(descriptor: number, entry: ScannedEntry, sink?: Sink): Stats | undefined {
  const isFresh = Math.abs(Date.now() - entry.ctimeMs) < timestampSlackMs(entry.ctimeMs);
  sink?.begin();
  entry.sha256 = hashBytes(descriptor, entry, sink);
  const readsTheSame = !isFresh || hashBytes(descriptor, entry) === entry.sha256;
  const stats = fstatSync(descriptor);
  if (entry.sha256 && readsTheSame && stampOf(stats) === entry.stamp) {
    return undefined;
  }
  if (!stats.isFile()) {
    throw new Unsteady(entry.location);
  }
  return stats;
}

function restamp(entry: ScannedEntry, stats: Stats): void {
  entry.size = stats.size;
  entry.mode = stats.mode & 0o7777;
  entry.mtime_ms = stats.mtimeMs;
  entry.ctimeMs = stats.ctimeMs;
  entry.stamp = stampOf(stats);
}

/** Undefined if the file is shorter than the entry says. */
function hashBytes(descriptor: number, { size, location }: ScannedEntry, sink?: Sink): string | undefined {
  const hash = size > buffer.length ? createHash('sha256') : undefined;
  let bytes = buffer.subarray(0, 0);
  for (let position = 0; position < size; position += bytes.length) {
    const wanted = Math.min(buffer.length, size - position);
    if (readable(location, () => readSync(descriptor, buffer, 0, wanted, position)) < wanted) {
      return undefined;
    }
    bytes = buffer.subarray(0, wanted);
    hash?.update(bytes);
    sink?.write(bytes);
  }
  return hash ? hash.digest('hex') : sha256(bytes);
}
