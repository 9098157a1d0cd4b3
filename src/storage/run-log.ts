import * as fs from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../base/errors.js';
import { writeFully } from './durable.js';
import { listDirectory } from './list-directory.js';
import { removeFile } from './removal.js';

/*
 * A log is a directory of segments, each named by the offset of its first byte in the whole output. The first
 * segment takes half of the cap and stays. Later ones take a quarter each, and only the last two are kept.
 * So the cap holds at every instant, whenever the writer is killed.
 */

interface Segment {
  start: number;
  size: number;
}

export interface LogChunk {
  /** Where `bytes` begin. It is past the offset asked for when the bytes between were dropped. */
  offset: number;
  bytes: Buffer;
}

/** Where a log's noisier twin lies, if it has one. */
export function rawLogIn(directory: string): string {
  return join(directory, 'raw');
}

function segmentPath(directory: string, start: number): string {
  return join(directory, `${String(start).padStart(16, '0')}.log`);
}

function segmentsIn(directory: string): Segment[] {
  return listDirectory(directory)
    .filter((name) => /^\d{16}\.log$/.test(name))
    .sort()
    .map((name) => ({ start: Number.parseInt(name, 10), size: fs.statSync(join(directory, name)).size }));
}

function endOf(segments: Segment[]): number {
  const last = segments.at(-1);
  return last ? last.start + last.size : 0;
}

export function readLog(directory: string, wanted: number, maxBytes: number, tailBytes = Infinity): LogChunk {
  const segments = segmentsIn(directory);
  const offset = Math.max(wanted, endOf(segments) - tailBytes);
  const segment = segments.find(({ start, size }) => start + size > offset);
  if (!segment) {
    return { offset, bytes: Buffer.alloc(0) };
  }
  const from = Math.max(offset, segment.start);
  const bytes = Buffer.allocUnsafe(Math.min(maxBytes, segment.start + segment.size - from));
  const descriptor = fs.openSync(segmentPath(directory, segment.start), 'r');
  try {
    const count = fs.readSync(descriptor, bytes, 0, bytes.length, from - segment.start);
    return { offset: from, bytes: bytes.subarray(0, count) };
  } finally {
    fs.closeSync(descriptor);
  }
}

export class RunLog {
  readonly #segments: Segment[];
  #descriptor: number | undefined;
  /** Set by the first failed write. A log is not a required write, so its run goes on without it. */
  failure: string | undefined;

  constructor(
    private readonly directory: string,
    private readonly capBytes: number,
    private readonly onGrowth: () => void,
  ) {
    this.#segments = segmentsIn(directory);
  }

  /** How many bytes were ever written. */
  get end(): number {
    return endOf(this.#segments);
  }

  append(output: Buffer | string): void {
    let rest = typeof output === 'string' ? Buffer.from(output) : output;
    try {
      while (rest.length > 0 && !this.failure) {
        const segment = this.#segmentWithRoom();
        const part = rest.subarray(0, this.#room(segment));
        this.#descriptor ??= fs.openSync(segmentPath(this.directory, segment.start), 'a', 0o600);
        writeFully(this.#descriptor, part);
        segment.size += part.length;
        rest = rest.subarray(part.length);
      }
    } catch (error) {
      this.failure = codeOf(error);
    }
    this.onGrowth();
  }

  close(): void {
    if (this.#descriptor !== undefined) {
      fs.closeSync(this.#descriptor);
      this.#descriptor = undefined;
    }
  }

  #room(segment: Segment): number {
    return Math.floor(this.capBytes / (segment.start === 0 ? 2 : 4)) - segment.size;
  }

  #segmentWithRoom(): Segment {
    const last = this.#segments.at(-1);
    if (last && this.#room(last) > 0) {
      return last;
    }
    this.close();
    fs.mkdirSync(this.directory, { recursive: true, mode: 0o700 });
    for (const dropped of this.#segments.splice(1, this.#segments.length - 2)) {
      removeFile(segmentPath(this.directory, dropped.start));
    }
    const segment = { start: this.end, size: 0 };
    this.#segments.push(segment);
    return segment;
  }
}
