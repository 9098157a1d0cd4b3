import { createHash } from 'node:crypto';
import { closeSync, openSync, readSync } from 'node:fs';
import { sha256 } from '../../base/digest.js';
import { codeOf, messageOf } from '../../base/errors.js';
import type { Span } from './pack-index.js';

/** Each piece is valid only during the call, which must not itself read from a store. */
export type Write = (bytes: Buffer) => void;

const buffer = Buffer.allocUnsafeSlow(1024 * 1024);
const descriptors = new Map<string, number>();
const mostOpen = 8;

/** Stored bytes can't be had. `code` is that of the read which failed, if one did. */
export class Unreadable extends Error {
  constructor(
    message: string,
    readonly code = '',
  ) {
    super(message);
  }
}

/** Whether a failure to read tells of this process or its rights, and not of the file. */
export function isPassing(error: unknown): boolean {
  return ['EMFILE', 'ENFILE', 'ENOMEM', 'EACCES'].includes(codeOf(error));
}

/** Whether a span is checked before any of it is passed on. */
export function isReadWhole({ size }: Span): boolean {
  return size <= buffer.length;
}

/** Passes part of a file to `write`, and throws `Unreadable` unless it has the hash. */
export function readSpan(path: string, span: Span, hash: string | undefined, write: Write): void {
  const { offset, size } = span;
  if (isReadWhole(span)) {
    const bytes = readAt(path, offset, size);
    requireHash(sha256(bytes), hash);
    write(bytes);
    return;
  }
  const found = createHash('sha256');
  for (let done = 0; done < size; done += buffer.length) {
    const bytes = readAt(path, offset + done, Math.min(buffer.length, size - done));
    found.update(bytes);
    write(bytes);
  }
  requireHash(found.digest('hex'), hash);
}

function requireHash(found: string, wanted?: string): void {
  if (found !== wanted) {
    throw new Unreadable('does not match its hash');
  }
}

function readAt(path: string, position: number, length: number): Buffer {
  let count: number;
  try {
    count = readSync(descriptorOf(path), buffer, 0, length, position);
  } catch (error) {
    throw isPassing(error) ? error : new Unreadable(`can't be read (${messageOf(error)})`, codeOf(error));
  }
  if (count < length) {
    throw new Unreadable('is cut short');
  }
  return buffer.subarray(0, length);
}

/** Files stay open for one stretch of synchronous work, and no longer, or removing one would free no space. */
function descriptorOf(path: string): number {
  let descriptor = descriptors.get(path);
  if (descriptor === undefined) {
    if (descriptors.size === 0) {
      queueMicrotask(closeStoredFiles);
    } else if (descriptors.size === mostOpen) {
      closeFirst();
    }
    descriptor = openSync(path, 'r');
    descriptors.set(path, descriptor);
  }
  return descriptor;
}

/** For work that goes on after it has removed or replaced a file that it read. */
export function closeStoredFiles(): void {
  while (descriptors.size > 0) {
    closeFirst();
  }
}

function closeFirst(): void {
  const [[path, descriptor]] = descriptors as unknown as [[string, number]];
  descriptors.delete(path);
  closeSync(descriptor);
}
