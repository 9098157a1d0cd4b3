import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { StatePaths } from '../base/state-paths.js';
import { removeFile } from '../storage/removal.js';
import { totalBytes } from './entries.js';
import { timestampSlackMs } from './read-steadily.js';
import type { ScannedEntry } from './scan.js';

/** Below both of these, hashing a tree again is quicker than keeping a cache of it. */
const fewFiles = 64;
const fewBytes = 1024 * 1024;

type Hashed = Pick<ScannedEntry, 'stamp' | 'ctimeMs' | 'sha256' | 'content'>;

/**
 * The hashes of one tree's files, keyed on size, mtime, ctime and inode. It is named after the inode of the tree's
 * top, which a rename keeps. Losing it costs only time, so it is never synced and its failures are ignored.
 */
export class HashCache {
  readonly #path: string;
  readonly #openedAt = Date.now();
  #known: Map<string, string> | undefined;

  constructor(paths: StatePaths, top: string) {
    this.#path = hashCachePath(paths, top);
  }

  static isWorthKeeping(entries: { size: number }[]): boolean {
    return entries.length > fewFiles || totalBytes(entries) > fewBytes;
  }

  /** Sets the hashes that it knows. */
  fill(files: ScannedEntry[]): void {
    this.#known = HashCache.isWorthKeeping(files) ? this.#read() : undefined;
    for (const file of files) {
      file.sha256 = file.content ? undefined : this.#known?.get(file.stamp);
    }
  }

  /** `steadyAt` is a time at which all of `files` still had their hashes. */
  save(files: (Hashed & { size: number })[], steadyAt = this.#openedAt): void {
    if (!HashCache.isWorthKeeping(files)) {
      return;
    }
    const settled = files.filter((file) => !file.content && steadyAt - file.ctimeMs > timestampSlackMs(file.ctimeMs));
    if (settled.some((file) => !this.#known?.has(file.stamp))) {
      writeCache(
        this.#path,
        settled.map((file) => [file.stamp, file.sha256]),
      );
    }
  }

  forget(): void {
    removeFile(this.#path);
  }

  #read(): Map<string, string> {
    const rows = readCache<[string, string][]>(this.#path);
    return new Map(Array.isArray(rows) ? rows : []);
  }
}

export function hashCachePath(paths: StatePaths, top: string): string {
  const { dev, ino } = statSync(top);
  return join(paths.cache, `${dev}-${ino}.hashes`);
}

export function readCache<Content>(path: string): Content | undefined {
  try {
    return JSON.parse(readFileSync(path, 'utf8'));
  } catch {
    return undefined;
  }
}

export function writeCache<Content>(path: string, content: Content): void {
  try {
    writeFileSync(path, JSON.stringify(content), { mode: 0o600 });
  } catch {}
}
