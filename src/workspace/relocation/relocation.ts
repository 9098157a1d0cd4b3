import * as fs from 'node:fs';
import { sha256 } from '../../base/digest.js';
import type { Captured } from '../captured.js';
import { type Entry, indexByPath } from '../entries.js';
import { bytesOf, onDisk } from '../file-names.js';
import { readSteadily, readWhole } from '../read-steadily.js';
import type { ScannedEntry } from '../scan.js';
import { secondsOf } from '../unpack.js';
import { pathTextIn } from './mentions.js';
import { PathText } from './path-text.js';
import { plainName } from './plain-name.js';

const noBytes = Buffer.alloc(0);
const largestRestoredBytes = 256 * 1024 * 1024;

/** Points the generated files of a capture at a root instead of the source, and hides that from the root's result. */
export class Relocation {
  readonly #place: string;
  /** By path. */
  readonly #rewritten = new Map<string, Entry>();
  readonly #emptied = new Map<string, Entry>();
  readonly #source: PathText;

  constructor(
    private readonly captured: Captured,
    root: string,
  ) {
    const { names, text } = captured.mentions;
    const generated = new Set(text.filter((path) => captured.ignored.mayBeGenerated(path)));
    const entries = generated.size > 0 ? captured.entries : [];
    this.#place = plainName(captured.paths, root);
    this.#source = pathTextIn(entries, names);
    for (const entry of entries.filter(({ type }) => type === 'file')) {
      if (generated.has(entry.path)) {
        this.#rewritten.set(entry.path, entry);
      } else if (isStaleBytecode(entry.path, generated) && captured.ignored.has(entry.path)) {
        this.#emptied.set(entry.path, entry);
      }
    }
  }

  /** Rewrites the files of a fresh copy, keeping their modes and mtimes. Returns their new hashes, by path. */
  apply(directory: string): Map<string, string> {
    const hashes = new Map<string, string>();
    for (const entry of [...this.#rewritten.values(), ...this.#emptied.values()]) {
      const bytes = this.#emptied.has(entry.path) ? noBytes : this.pointAtRoot(this.captured.artifact.read(entry));
      overwrite(onDisk(`${directory}/${entry.path}`), entry, bytes);
      hashes.set(entry.path, sha256(bytes));
    }
    return hashes;
  }

  rewrites(path: string): boolean {
    return this.#rewritten.has(path);
  }

  pointAtRoot(bytes: Buffer): Buffer {
    return this.#source.replace(bytes, bytesOf(this.#place));
  }

  /**
   * Makes a root's entries read as if nothing had been rewritten. A rewritten file that a step then changed is given
   * the source's path back, if it is one that `isSaved`.
   */
  undo(entries: ScannedEntry[], isSaved: (path: string) => boolean = () => false): void {
    const present = indexByPath(this.#rewritten.size > 0 ? entries.filter(({ type }) => type === 'file') : []);
    for (const { path, size, sha256: hash } of this.#emptied.values()) {
      if (!isSaved(path) || present.get(path)?.size === 0) {
        Object.assign(present.get(path) ?? {}, { size, sha256: hash });
      }
    }
    for (const original of this.#rewritten.values()) {
      const entry = present.get(original.path);
      if (entry && entry.sha256 !== original.sha256) {
        this.#restore(entry, this.captured.artifact.read(original), isSaved(entry.path));
      }
    }
  }

  #restore(entry: ScannedEntry, original: Buffer, isSaved: boolean): void {
    if (entry.sha256 === sha256(this.pointAtRoot(original))) {
      entry.content = original;
    } else if (isSaved && entry.size <= largestRestoredBytes) {
      const spelling = this.#source.spellingIn(original) ?? bytesOf(this.captured.origin.source);
      entry.content = new PathText([this.#place]).replace(readWhole(entry), spelling);
    }
    if (entry.content) {
      readSteadily(entry);
    }
  }
}

/**
 * Python trusts bytecode whose module has the same size and mtime, which a rewritten module may have, and pytest's
 * bytecode keeps the source's path in its tracebacks. Python compiles an empty one again.
 */
function isStaleBytecode(path: string, rewritten: Set<string>): boolean {
  const [, directory, module, tag = ''] = /^(.*)__pycache__\/([^/.]+)\.([^/]+)\.pyc$/.exec(path) ?? [];
  return module !== undefined && (tag.includes('-pytest-') || rewritten.has(`${directory}${module}.py`));
}

export function overwrite(location: fs.PathLike, entry: Entry, bytes: Buffer): void {
  fs.chmodSync(location, 0o600);
  fs.writeFileSync(location, bytes);
  fs.chmodSync(location, entry.mode);
  fs.utimesSync(location, secondsOf(entry), secondsOf(entry));
}
