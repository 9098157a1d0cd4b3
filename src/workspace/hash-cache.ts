import type { StatePaths } from '../base/state-paths.js';
import { cachePath, isWorthNoting, readCache, writeCache } from './cache-files.js';
import { timestampSlackMs } from './read-steadily.js';
import type { ScannedEntry } from './scan.js';

/** The hashes of the files that have been written in a root since it was made, keyed on their stamps. */
export class HashCache {
  readonly #path: string;
  readonly #openedAt = Date.now();
  #known: Map<string, string> | undefined;

  constructor(paths: StatePaths, top: string) {
    this.#path = cachePath(paths, top, 'hashes');
  }

  /** Sets the hashes that it knows. */
  fill(files: ScannedEntry[]): void {
    this.#known = isWorthNoting(files) ? this.#read() : undefined;
    for (const file of files) {
      file.sha256 = this.#known?.get(file.stamp);
    }
  }

  save(files: ScannedEntry[]): void {
    const settled = files.filter(({ ctimeMs }) => this.#openedAt - ctimeMs > timestampSlackMs(ctimeMs));
    if (isWorthNoting(files) && settled.some((file) => !this.#known?.has(file.stamp))) {
      writeCache(
        this.#path,
        settled.map((file) => [file.stamp, file.sha256]),
      );
    }
  }

  #read(): Map<string, string> {
    const rows = readCache<[string, string][]>(this.#path);
    return new Map(Array.isArray(rows) ? rows : []);
  }
}
