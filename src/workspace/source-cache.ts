import type { StatePaths } from '../base/state-paths.js';
import { coversValues, type Fingerprint, fingerprintOf } from '../storage/given-secrets.js';
import { cachePath, isWorthNoting, openCache, writeCache } from './cache-files.js';
import { timestampSlackMs } from './read-steadily.js';
import type { Mention, MentionFinder } from './relocation/mentions.js';
import type { ScannedEntry } from './scan.js';
import type { Secrets } from './secret-guard.js';

interface Saved {
  /** What the files were searched for. */
  terms: string;
  secrets: Fingerprint[];
  files: [stamp: string, sha256: string, mention: Mention | null][];
}

/**
 * What an earlier capture learnt by reading a source's files: their hashes, whether they name the source, and that
 * they hold none of some secrets. A file is read again unless all three are known. Losing it costs only time.
 */
export class SourceCache {
  readonly #path: string;
  readonly #openedAt = Date.now();
  #unknown: ScannedEntry[] = [];

  constructor(
    paths: StatePaths,
    source: string,
    private readonly secrets: Secrets = {},
  ) {
    this.#path = cachePath(paths, source, 'hashes');
  }

  /** Sets the hashes that it knows, and tells `finder` of those files. */
  fill(files: ScannedEntry[], finder: MentionFinder): void {
    const open = (note: Saved) => ({ ...note, byStamp: new Map(note.files?.map((row) => [row[0], row])) });
    const saved = isWorthNoting(files) ? openCache(this.#path, open) : undefined;
    const applies = saved?.terms === finder.terms && coversValues(saved.secrets, this.secrets);
    const known = applies ? saved.byStamp : undefined;
    for (const file of files) {
      const row = file.content ? undefined : known?.get(file.stamp);
      file.sha256 = row && finder.recall(file, row[2] ?? undefined) ? row[1] : undefined;
    }
    this.#unknown = files.filter((file) => file.sha256 === undefined && !file.content);
  }

  /** A few small files are quicker to read each time than the cache is to write. */
  save(files: ScannedEntry[], finder: MentionFinder): void {
    const isSettled = (file: ScannedEntry) =>
      !file.content && this.#openedAt - file.ctimeMs > timestampSlackMs(file.ctimeMs);
    if (isWorthNoting(this.#unknown.filter(isSettled))) {
      writeCache<Saved>(this.#path, {
        terms: finder.terms,
        secrets: Object.entries(this.secrets).map(([name, value]) => fingerprintOf(name, Buffer.from(value))),
        files: files.filter(isSettled).map((file) => [file.stamp, file.sha256 as string, finder.of(file) ?? null]),
      });
    }
  }
}
