import { isUtf8 } from 'node:buffer';
import { readdirSync, readlinkSync } from 'node:fs';

/*
 * A Linux file name is any bytes. One that isn't UTF-8 is held as a string in which each byte above 127 is a lone
 * surrogate, U+DC80 to U+DCFF. No UTF-8 name decodes to those, and they survive JSON.
 */

export function decodeName(bytes: Buffer): string {
  if (isUtf8(bytes)) {
    return bytes.toString();
  }
  return Array.from(bytes, (byte) => String.fromCharCode(byte < 0x80 ? byte : 0xdc00 + byte)).join('');
}

export function bytesOf(name: string): Buffer {
  if (name.isWellFormed()) {
    return Buffer.from(name);
  }
  const parts = Array.from(name, (part) => (part.isWellFormed() ? Buffer.from(part) : Buffer.of(part.charCodeAt(0))));
  return Buffer.concat(parts);
}

/** The form of a path that `fs` takes. */
export function onDisk(path: string): string | Buffer {
  return path.isWellFormed() ? path : bytesOf(path);
}

export function namesIn(directory: string): string[] {
  const names = readdirSync(onDisk(directory));
  if (names.some((name) => name.includes('\ufffd'))) {
    return readdirSync(onDisk(directory), 'buffer').map(decodeName);
  }
  return names;
}

export function linkTarget(path: string): string {
  return decodeName(readlinkSync(onDisk(path), 'buffer'));
}

/** The directory of a path inside a tree. The top is the empty string. */
export function parentOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf('/'), 0));
}

/** From the outermost inwards, without the top. */
export function ancestorsOf(path: string): string[] {
  const parent = parentOf(path);
  return parent === '' ? [] : [...ancestorsOf(parent), parent];
}

export function isWithin(directory: string, path: string): boolean {
  return path === directory || path.startsWith(directory.endsWith('/') ? directory : `${directory}/`);
}

/** Whether a path stays inside its tree: it is relative, and none of its names is empty, `.`, `..` or in disguise. */
export function isPlainPath(path: string): boolean {
  return (
    !/(^|\/)\.{0,2}(\/|$)/.test(path) &&
    !path.includes('\0') &&
    (path.isWellFormed() || path.split('/').every(isAsDecoded))
  );
}

/** Lone surrogates could also spell `../`, or the name of a link, in a way that no comparison of strings would see. */
function isAsDecoded(name: string): boolean {
  return decodeName(bytesOf(name)) === name;
}
