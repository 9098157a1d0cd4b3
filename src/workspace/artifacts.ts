import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../base/digest.js';
import { messageOf, SalError } from '../base/errors.js';
import { Recent } from '../base/recent.js';
import { byPath, type Entry } from './entries.js';
import { artifactDirectory, damageMark, type Store, tarName } from './store/layout.js';
import { checkManifest, type Manifest, manifestPath, parseManifest, type StoredManifest } from './store/manifest.js';
import { Packs } from './store/packs.js';
import { entriesOfPage } from './store/pages.js';
import { isPassing, readSpan, Unreadable, type Write } from './store/read-span.js';

/** Manifests that have passed their check, by the hash of their text. A run opens its capture several times. */
const checked = new Recent<Opened>(3);

interface Opened {
  stored: StoredManifest;
  manifest: Manifest;
}

/** Whether an artifact is stored, and no read has found it damaged. */
export function hasArtifact(store: Store, digest: string): boolean {
  return existsSync(manifestPath(store, digest)) && !existsSync(join(artifactDirectory(store, digest), damageMark));
}

/** Spares this thread the reading of a manifest whose entries it has in hand. */
export function rememberManifest(text: string, entries: () => Entry[]): void {
  const stored = parseManifest(text);
  const key = sha256(stored.digest + text);
  if (!checked.get(key)) {
    checked.set(key, { stored, manifest: { ...stored, entries: entries() } });
  }
}

/** The tree that a result makes of its capture. */
export function withResult(base: Entry[], result?: Pick<Manifest, 'entries' | 'deleted'>): Entry[] {
  if (!result) {
    return base;
  }
  const replaced = new Set([...(result.deleted ?? []), ...result.entries.map((entry) => entry.path)]);
  return [...base.filter((entry) => !replaced.has(entry.path)), ...result.entries].sort(byPath);
}

/** An artifact open for reading. Its manifest is checked against its name, and each file against its hash. */
export class Artifact {
  /** Shared with other readers, so nothing in it may be changed. */
  readonly manifest: Manifest;
  readonly stored: StoredManifest;
  readonly #directory: string;

  constructor(
    store: Store,
    readonly digest: string,
    private readonly packs = Packs.ofState(store),
  ) {
    this.#directory = artifactDirectory(store, digest);
    if (!existsSync(this.#directory)) {
      throw new SalError('not_found', `The artifact ${digest} is no longer stored.`, 'Run the plan again.');
    }
    try {
      const text = readFileSync(manifestPath(store, digest), 'utf8');
      const key = sha256(digest + text);
      const opened = checked.get(key) ?? checked.set(key, this.#open(text));
      this.manifest = opened.manifest;
      this.stored = opened.stored;
    } catch (error) {
      throw this.#damaged(error instanceof Unreadable ? `a page of its manifest ${error.message}` : error);
    }
  }

  /** Passes a file's bytes to `write`. */
  copy(entry: Entry, write: Write): void {
    this.#reading(JSON.stringify(entry.path), () => {
      if (this.stored.version === 1) {
        readSpan(join(this.#directory, tarName), { offset: entry.offset ?? 0, size: entry.size }, entry.sha256, write);
      } else {
        this.packs.copy(entry.sha256 ?? '', write);
      }
    });
  }

  read(entry: Entry): Buffer {
    const pieces: Buffer[] = [];
    this.copy(entry, (bytes) => pieces.push(Buffer.from(bytes)));
    return Buffer.concat(pieces);
  }

  /** Reads all of it against its hashes, except the packed contents in `sound`, to which it adds. */
  check(sound = new Set<string>()): void {
    const pages = this.stored.version === 2 ? this.stored.pages : undefined;
    for (const page of pages?.filter((hash) => !sound.has(hash)) ?? []) {
      this.#reading('a page of its manifest', () => this.packs.copy(page, () => {}));
      sound.add(page);
    }
    for (const entry of this.manifest.entries.filter(({ type }) => type === 'file')) {
      if (!pages) {
        this.copy(entry, () => {});
      } else if (!sound.has(entry.sha256 ?? '')) {
        this.copy(entry, () => {});
        sound.add(entry.sha256 ?? '');
      }
    }
  }

  #open(text: string): Opened {
    const stored = parseManifest(text);
    const entries =
      stored.version === 1 ? stored.entries : stored.pages.flatMap((page) => entriesOfPage(this.packs.read(page)));
    const manifest = { ...stored, entries };
    checkManifest(stored, manifest, this.digest);
    return { stored, manifest };
  }

  #reading(what: string, read: () => void): void {
    try {
      read();
    } catch (error) {
      throw error instanceof Unreadable ? this.#damaged(`${what} ${error.message}`) : error;
    }
  }

  /** Marks the artifact, so that a schedule captures its tree again. */
  #damaged(cause: unknown): unknown {
    if (isPassing(cause)) {
      return cause;
    }
    try {
      if (this.packs.marksDamage) {
        writeFileSync(join(this.#directory, damageMark), '');
      }
    } catch {}
    const hint = 'Capturing the same tree again repairs it.';
    return new SalError('damaged', `The artifact ${this.#directory} is damaged: ${messageOf(cause)}.`, hint);
  }
}
