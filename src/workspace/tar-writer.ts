import { closeSync, ftruncateSync, openSync } from 'node:fs';
import { Header, type HeaderData } from 'tar/header';
import { Pax } from 'tar/pax';
import { writeFully } from '../storage/durable.js';
import type { Entry } from './entries.js';

const block = 512;
const buffer = Buffer.allocUnsafeSlow(2 * 1024 * 1024);
const zeros = Buffer.alloc(2 * block);
const tarTypes = { file: 'File', directory: 'Directory', symlink: 'SymbolicLink' } as const;

/** Writes a tar with few, large writes. The `tar` package encodes the headers; its streams are several times slower. */
export class TarWriter {
  readonly #descriptor: number;
  #flushed = 0;
  #buffered = 0;

  constructor(path: string) {
    this.#descriptor = openSync(path, 'ax', 0o600);
  }

  get position(): number {
    return this.#flushed + this.#buffered;
  }

  /** Forgets all that was written from `position` on. */
  rewind(position: number): void {
    if (position < this.#flushed) {
      ftruncateSync(this.#descriptor, position);
      this.#flushed = position;
    }
    this.#buffered = position - this.#flushed;
  }

  header(entry: Entry): void {
    const path = entry.type === 'directory' ? `${entry.path}/` : entry.path;
    const data: HeaderData = {
      path,
      type: tarTypes[entry.type],
      mode: entry.mode,
      size: entry.size,
      mtime: new Date(Math.max(0, entry.mtime_ms)),
      linkpath: entry.target,
      uid: 0,
      gid: 0,
    };
    const header = new Header(data);
    const encoded = Buffer.alloc(block);
    if (header.encode(encoded)) {
      this.write(new Pax({ path, linkpath: entry.target, size: entry.size }).encode());
    }
    this.write(encoded);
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

  endEntry(): void {
    this.write(zeros.subarray(0, (block - (this.position % block)) % block));
  }

  finish(): void {
    this.write(zeros);
    this.#flush();
  }

  close(): void {
    closeSync(this.#descriptor);
  }

  #flush(): void {
    writeFully(this.#descriptor, buffer.subarray(0, this.#buffered));
    this.#flushed += this.#buffered;
    this.#buffered = 0;
  }
}
