import * as fs from 'node:fs';
import { syncAll } from '../storage/durable.js';
import { isWorthNoting } from './cache-files.js';
import type { FileContext } from './context.js';
import { type Entry, totalBytes } from './entries.js';
import { onDisk, parentOf } from './file-names.js';
import { stampOf } from './scan.js';
import { saveInventory } from './spares/inventory.js';
import { secondsOf } from './unpack.js';

/** Creates a file or link where nothing is yet. Returns a file's new status. */
export type Unpack = (entry: Entry, location: string) => fs.Stats | undefined;

/** A clock of files that takes longer than this to tick is too coarse to tell a step's changes by. */
const longestTickMs = 25;

/** A tree that is being written, with a note of what is in it and what has yet to be synced. */
export class TreeWriter {
  /** What is in place, by path. One whose status is not known has no stamp. */
  readonly present = new Map<string, { entry: Entry; stamp?: string }>();
  readonly #unsynced = new Set<string>();
  #newestCtimeMs = 0;

  constructor(
    private readonly context: FileContext,
    readonly top: string,
  ) {}

  /** Notes a synced entry that is in place already. Without a stamp, it is looked at again. */
  keep(entry: Entry, stamp?: string): void {
    this.present.set(entry.path, { entry, stamp });
  }

  /** Notes that an entry, or the names in a directory, have been changed. */
  touch(path: string): void {
    const placed = this.present.get(path);
    if (placed) {
      placed.stamp = undefined;
    }
    this.#unsynced.add(path);
  }

  makeDirectory(entry: Entry): void {
    fs.mkdirSync(this.#locate(entry.path), 0o700);
    this.keep(entry);
    this.touch(entry.path);
    this.touch(parentOf(entry.path));
  }

  /** Writes the entries that are missing, and gives the rest their modes and times. `entries` are in path order. */
  write(entries: Entry[], unpack: Unpack): void {
    const total = totalBytes(entries);
    let done = 0;
    for (const entry of entries) {
      const kept = this.present.get(entry.path)?.entry;
      if (!kept) {
        this.context.progress('provisioning', done, total);
        this.#create(entry, unpack);
      } else if (kept.mode !== entry.mode || kept.mtime_ms !== entry.mtime_ms) {
        this.#adjust(entry);
      }
      done += entry.size;
    }
  }

  /** Last, and innermost first: a directory may be read-only, and each new entry in it moves its mtime. */
  closeDirectories(entries: Entry[]): void {
    for (const entry of entries
      .filter(({ type, path }) => type === 'directory' && this.#unsynced.has(path))
      .reverse()) {
      this.#setModeAndTime(entry);
    }
  }

  /** Makes the tree durable, and takes its inventory. `entries` are all that it holds. */
  finish(source: string, entries: Entry[]): void {
    this.closeDirectories(entries);
    const stampFor = ({ path }: Entry) =>
      this.present.get(path)?.stamp ?? this.#stamp(fs.lstatSync(this.#locate(path)));
    const stamps = isWorthNoting(entries) ? entries.map(stampFor) : undefined;
    const written = entries.filter(({ type, path }) => type !== 'symlink' && this.#unsynced.has(path));
    this.context.progress('syncing', 0, null);
    syncAll(this.top, [...written.map(({ path }) => this.#locate(path)), this.top]);
    if (stamps && this.#awaitTick()) {
      saveInventory(this.context, this.top, { source, entries, stamps });
    }
  }

  #create(entry: Entry, unpack: Unpack): void {
    if (entry.type === 'directory') {
      this.makeDirectory(entry);
      return;
    }
    const stats = unpack(entry, `${this.top}/${entry.path}`);
    this.touch(parentOf(entry.path));
    this.#unsynced.add(entry.path);
    this.keep(entry, stats && this.#stamp(stats));
  }

  #adjust(entry: Entry): void {
    this.touch(entry.path);
    if (entry.type === 'symlink') {
      fs.lutimesSync(this.#locate(entry.path), secondsOf(entry), secondsOf(entry));
    } else if (entry.type === 'file') {
      this.#setModeAndTime(entry);
    }
  }

  #setModeAndTime(entry: Entry): void {
    fs.utimesSync(this.#locate(entry.path), secondsOf(entry), secondsOf(entry));
    fs.chmodSync(this.#locate(entry.path), entry.mode);
  }

  #stamp(stats: fs.Stats): string {
    this.#newestCtimeMs = Math.max(this.#newestCtimeMs, stats.ctimeMs);
    return stampOf(stats);
  }

  /** A change within the tick in which an entry was written could leave its stamp as it is. False if none comes. */
  #awaitTick(): boolean {
    for (let waitedMs = 0; waitedMs < longestTickMs; waitedMs++) {
      fs.chmodSync(this.top, 0o700);
      if (fs.lstatSync(this.top).ctimeMs > this.#newestCtimeMs) {
        return true;
      }
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
    return false;
  }

  #locate(path: string): fs.PathLike {
    return onDisk(`${this.top}/${path}`);
  }
}
