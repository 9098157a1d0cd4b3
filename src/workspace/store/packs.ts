import { closeSync, openSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../base/digest.js';
import { codeOf } from '../../base/errors.js';
import { syncPath } from '../../storage/durable.js';
import { packNames, retiredName } from './layout.js';
import { keyOf, PackIndex } from './pack-index.js';
import { closeStoredFiles, isPassing, isReadWhole, readSpan, Unreadable, type Write } from './read-span.js';

export interface Pack {
  name: string;
  path: string;
  isRetired: boolean;
  /** Empty if it can't be read. */
  index: PackIndex;
}

/** One copy of a content. */
export interface Place {
  pack: Pack;
  record: number;
}

/** No pack holds the content of an empty file. */
export const emptyHash = sha256('');

/** A pack may be renamed, and then replaced, while it is looked for. */
const mostLooks = 3;

/** What a directory of packs holds, as of the last `refresh`. It costs some 100 bytes of memory for each content. */
export class Packs {
  static #ofState: Packs | undefined;
  readonly #packs = new Map<string, Pack>();
  /** Every record of every pack has a slot. Slots with the same key form a chain, which ends in -1. */
  #firstSlot = new Map<number, number>();
  #nextSlot: number[] = [];
  #packOfSlot: Pack[] = [];
  #recordOfSlot: number[] = [];
  #areNamesDurable = false;

  /** With `marksDamage`, a pack that fails a read is retired, so that the next capture stores its contents afresh. */
  constructor(
    readonly directory: string,
    readonly marksDamage = false,
  ) {
    closeStoredFiles();
  }

  /** Those of the state directory. A thread keeps their indexes from one operation to the next. */
  static ofState({ packs }: { packs: string }): Packs {
    if (Packs.#ofState?.directory !== packs) {
      Packs.#ofState = new Packs(packs, true);
    }
    return Packs.#ofState;
  }

  get all(): Pack[] {
    return [...this.#packs.values()];
  }

  refresh(): this {
    const names = new Set(packNames(this.directory));
    const gone = [...this.#packs.keys()].filter((name) => !names.has(name));
    if (gone.length > 0) {
      this.#forget(gone);
    }
    for (const name of [...names].filter((each) => !this.#packs.has(each)).sort()) {
      this.#load(name);
    }
    return this;
  }

  /** Whether a content may be relied on to stay. */
  has(hash: string): boolean {
    return hash === emptyHash || this.placesOf(hash)[0]?.pack.isRetired === false;
  }

  /** Those in retired packs come last. */
  placesOf(hash: string): Place[] {
    const places: Place[] = [];
    for (let slot = this.#firstSlot.get(keyOf(hash)) ?? -1; slot >= 0; slot = this.#nextSlot[slot] as number) {
      const [pack, record] = [this.#packOfSlot[slot] as Pack, this.#recordOfSlot[slot] as number];
      if (pack.index.hashAt(record) === hash) {
        places[pack.isRetired ? 'push' : 'unshift']({ pack, record });
      }
    }
    return places;
  }

  /** Whoever added a pack may still be between its rename and its sync, or may have died there. */
  syncNames(): void {
    if (!this.#areNamesDurable) {
      syncPath(this.directory);
      this.#areNamesDurable = true;
    }
  }

  /** Passes a content to `write` from any sound copy of it, or throws `Unreadable`. */
  copy(hash: string, write: Write): void {
    if (hash === emptyHash) {
      return;
    }
    let failure = new Unreadable('is in no pack');
    let hasWritten = false;
    const noting: Write = (bytes) => {
      hasWritten = true;
      write(bytes);
    };
    for (let look = 1; look <= mostLooks; look++) {
      const places = this.placesOf(hash);
      for (const place of places) {
        // What has been written can't be taken back, so a large content that has another copy is checked first.
        const isRisky = places.length > 1 && !isReadWhole(place.pack.index.spanAt(place.record));
        const fault = (isRisky && this.faultAt(place)) || this.faultAt(place, noting);
        if (!fault) {
          return;
        }
        if (hasWritten) {
          throw fault;
        }
        failure = fault.code === 'ENOENT' ? failure : fault;
      }
      this.refresh();
    }
    throw failure;
  }

  read(hash: string): Buffer {
    const pieces: Buffer[] = [];
    this.copy(hash, (bytes) => pieces.push(Buffer.from(bytes)));
    return Buffer.concat(pieces);
  }

  /** Reads one copy of a content, and returns what is wrong with it, if anything. */
  faultAt({ pack, record }: Place, write: Write = () => {}): Unreadable | undefined {
    try {
      readSpan(pack.path, pack.index.spanAt(record), pack.index.hashAt(record), write);
      return undefined;
    } catch (error) {
      if (!(error instanceof Unreadable)) {
        throw error;
      }
      this.#noteDamage(pack.name);
      return new Unreadable(`${error.message} in ${pack.name}`, error.code);
    }
  }

  retire(name: string): void {
    renameSync(join(this.directory, name), join(this.directory, retiredName(name)));
  }

  #noteDamage(name: string): void {
    try {
      if (this.marksDamage) {
        this.retire(name);
      }
    } catch {}
  }

  #load(name: string): void {
    const path = join(this.directory, name);
    let index = new PackIndex();
    let descriptor: number | undefined;
    try {
      descriptor = openSync(path, 'r');
      index = PackIndex.read(descriptor);
    } catch (error) {
      if (isPassing(error)) {
        throw error;
      }
      if (codeOf(error) === 'ENOENT') {
        return;
      }
      this.#noteDamage(name);
    } finally {
      if (descriptor !== undefined) {
        closeSync(descriptor);
      }
    }
    const pack = { name, path, isRetired: name === retiredName(name), index };
    this.#packs.set(name, pack);
    this.#enter(pack);
    this.#areNamesDurable = false;
  }

  #enter(pack: Pack): void {
    for (let record = 0; record < pack.index.count; record++) {
      const key = pack.index.keyAt(record);
      this.#nextSlot.push(this.#firstSlot.get(key) ?? -1);
      this.#firstSlot.set(key, this.#packOfSlot.length);
      this.#packOfSlot.push(pack);
      this.#recordOfSlot.push(record);
    }
  }

  #forget(names: string[]): void {
    closeStoredFiles();
    for (const name of names) {
      this.#packs.delete(name);
    }
    this.#firstSlot = new Map();
    this.#nextSlot = [];
    this.#packOfSlot = [];
    this.#recordOfSlot = [];
    for (const pack of this.#packs.values()) {
      this.#enter(pack);
    }
  }
}
