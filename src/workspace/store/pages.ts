import { sha256 } from '../../base/digest.js';
import type { Entry } from '../entries.js';

/*
 * The entries of an artifact are cut into pages, which are stored in packs like the contents of files. Where a page
 * ends depends on a path alone, so two captures share every page in which nothing has changed.
 */

export interface Page {
  hash: string;
  bytes: Buffer;
}

export type Row = [path: string, type: Entry['type'], mode: number, size: number, mtime_ms: number, content?: string];

const usualEntries = 128;
const mostEntries = 16 * usualEntries;

/** `entries` are in path order. */
export function paginate(entries: Entry[]): Page[] {
  const pages: Page[] = [];
  let rows: Row[] = [];
  for (const entry of entries) {
    rows.push(rowOf(entry));
    if (endsPage(entry.path) || rows.length === mostEntries || entry === entries.at(-1)) {
      const bytes = Buffer.from(JSON.stringify(rows));
      pages.push({ hash: sha256(bytes), bytes });
      rows = [];
    }
  }
  return pages;
}

export function entriesOfPage(bytes: Buffer): Entry[] {
  const rows: unknown = JSON.parse(bytes.toString());
  const isRow = (row: unknown): row is Row => Array.isArray(row) && typeof (row[5] ?? '') === 'string';
  if (!Array.isArray(rows) || !rows.every(isRow)) {
    throw new SyntaxError('a page of its manifest is no list of entries');
  }
  return rows.map(entryOf);
}

/** An entry as it would be read back from a page. */
export function asStored(entry: Entry): Entry {
  return entryOf(rowOf(entry));
}

export function rowOf({ path, type, mode, size, mtime_ms, sha256, target }: Entry): Row {
  return type === 'directory'
    ? [path, type, mode, size, mtime_ms]
    : [path, type, mode, size, mtime_ms, sha256 ?? target];
}

export function entryOf([path, type, mode, size, mtime_ms, content]: Row): Entry {
  const [sha256, target] = [type === 'file' ? content : undefined, type === 'symlink' ? content : undefined];
  return { path, type, mode, size, mtime_ms, sha256, target };
}

/** By the high bits of the path's FNV-1a hash, which are the better mixed. */
function endsPage(path: string): boolean {
  let hash = 0x811c9dc5;
  for (let at = 0; at < path.length; at++) {
    hash = Math.imul(hash ^ path.charCodeAt(at), 0x01000193);
  }
  return Math.imul(hash, 0x9e3779b1) >>> 0 < 2 ** 32 / usualEntries;
}
