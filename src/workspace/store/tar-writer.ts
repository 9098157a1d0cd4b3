import { closeSync, ftruncateSync, openSync, writeSync } from 'node:fs';
import { Header, type HeaderData } from 'tar/header';
import { Pax } from 'tar/pax';
import type { Entry } from '../entries.js';

export const blockBytes = 512;
export const endBytes = 2 * blockBytes;

const zeros = Buffer.alloc(endBytes);
const tarTypes = { file: 'File', directory: 'Directory', symlink: 'SymbolicLink' } as const;
/** Shared, because a thread writes one tar at a time. */
const buffer = Buffer.allocUnsafeSlow(2 * 1024 * 1024);

const latestDateMs = 8.64e15;

/** One block, unless a name is too long for that. The `tar` package's streams are several times slower than this. */
export function tarHeader(entry: Omit<Entry, 'sha256'>): Buffer {
  const path = entry.type === 'directory' ? `${entry.path}/` : entry.path;
  const data: HeaderData = {
    path,
    type: tarTypes[entry.type],
    mode: entry.mode,
    size: entry.size,
    // The encoder throws at a fraction of a second after the year 2242.
    mtime: new Date(Math.floor(Math.min(Math.max(0, entry.mtime_ms), latestDateMs) / 1000) * 1000),
    linkpath: entry.target,
    uid: 0,
    gid: 0,
  };
  const block = Buffer.alloc(blockBytes);
  const needsPax = new Header(data).encode(block);
  return needsPax
    ? Buffer.concat([new Pax({ path, linkpath: entry.target, size: entry.size }).encode(), block])
    : block;
}

/** What follows a member of this size. */
export function tarPadding(size: number): Buffer {
  return zeros.subarray(0, (blockBytes - (size % blockBytes)) % blockBytes);
}

/** Writes a file with few, large writes. The file is made only once there is something to write to it. */
export class TarWriter {
  #descriptor: number | undefined;
  #flushed = 0;
  #buffered = 0;

  /** `place` gives the path, when it is first needed. */
  constructor(private readonly place: () => string) {}

  get position(): number {
    return this.#flushed + this.#buffered;
  }

  /** Forgets all that was written from `position` on. */
  rewind(position: number): void {
    if (position < this.#flushed) {
      ftruncateSync(this.#open(), position);
      this.#flushed = position;
    }
    this.#buffered = position - this.#flushed;
  }

  write(bytes: Buffer): void {
    for (let taken = 0; taken < bytes.length; ) {
      const count = bytes.copy(buffer, this.#buffered, taken);
      taken += count;
      this.#buffered += count;
      if (this.#buffered === buffer.length) {
        this.#flush();
      }
    }
  }

  /** Replaces one whole block that was written earlier. */
  patch(position: number, block: Buffer): void {
    if (position < this.#flushed) {
      this.#writeAt(position, block);
    } else {
      block.copy(buffer, position - this.#flushed);
    }
  }

  /** Ends the tar, and returns its descriptor, which is open until `close`. */
  finish(): number {
    this.write(zeros);
    this.#flush();
    return this.#open();
  }

  close(): void {
    if (this.#descriptor !== undefined) {
      closeSync(this.#descriptor);
      this.#descriptor = undefined;
    }
  }

  #open(): number {
    this.#descriptor ??= openSync(this.place(), 'wx', 0o600);
    return this.#descriptor;
  }

  #flush(): void {
    this.#writeAt(this.#flushed, buffer.subarray(0, this.#buffered));
    this.#flushed += this.#buffered;
    this.#buffered = 0;
  }

  /** A write may take fewer bytes than it was given, before the next one reports why. */
  #writeAt(position: number, bytes: Buffer): void {
    for (let written = 0; written < bytes.length; ) {
      written += writeSync(this.#open(), bytes, written, bytes.length - written, position + written);
    }
  }
}
