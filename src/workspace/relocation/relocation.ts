import * as fs from 'node:fs';
import { sha256 } from '../../base/digest.js';
import type { Captured } from '../captured.js';
import { type Entry, indexByPath } from '../entries.js';
import { bytesOf, onDisk } from '../file-names.js';
import { readSteadily, readWhole } from '../read-steadily.js';
import type { ScannedEntry } from '../scan.js';
import { secondsOf } from '../unpack.js';
import { largestTextBytes, pathTextIn } from './mentions.js';
import { PathText } from './path-text.js';
import { plainName } from './plain-name.js';

const noBytes = Buffer.alloc(0);
const largestRestoredBytes = 256 * 1024 * 1024;

/** Points the generated files of a capture at a root instead of the source, and hides that from the root's result. */
export class Relocation {
  readonly #place: string;
  /** The text files that name the source, by path. Only the generated ones are rewritten. */
  readonly #naming: Map<string, Entry>;
  readonly #rewritten: Entry[];
  readonly #emptied: Entry[];
  readonly #source: PathText;
  readonly #root: PathText;

  constructor(
    private readonly captured: Captured,
    root: string,
  ) {
    const { names, text } = captured.mentions;
    const naming = new Set(text);
    const generated = new Set(text.filter((path) => captured.ignored.mayBeGenerated(path)));
    const entries = text.length > 0 ? captured.entries : [];
    const files = entries.filter(({ type }) => type === 'file');
    this.#place = plainName(captured.paths, root);
    this.#source = pathTextIn(entries, names);
    this.#root = new PathText([this.#place, root]);
    this.#naming = indexByPath(files.filter(({ path }) => naming.has(path)));
    this.#rewritten = files.filter(({ path }) => generated.has(path));
    this.#emptied = files.filter(
      ({ path }) => generated.size > 0 && isStaleBytecode(path, generated) && captured.ignored.has(path),
    );
  }

  /** Rewrites the files of a fresh copy, keeping their modes and mtimes. Returns their new hashes, by path. */
  apply(directory: string, isInCopy: (entry: Entry) => boolean = () => true): Map<string, string> {
    const hashes = new Map<string, string>();
    const write = (entry: Entry, bytes: Buffer) => {
      overwrite(onDisk(`${directory}/${entry.path}`), entry, bytes);
      hashes.set(entry.path, sha256(bytes));
    };
    for (const entry of this.#rewritten.filter(isInCopy)) {
      write(entry, this.pointAtRoot(this.captured.artifact.read(entry)));
    }
    for (const entry of this.#emptied.filter(isInCopy)) {
      write(entry, noBytes);
    }
    return hashes;
  }

  /** Whether a file of a result may hold the source's path where the root had its own. */
  mayNameSource(path: string): boolean {
    return this.#naming.has(path) || this.#rewritten.length > 0;
  }

  pointAtRoot(bytes: Buffer): Buffer {
    return this.#source.replace(bytes, bytesOf(this.#place));
  }

  /**
   * Makes a root's entries read as if nothing had been rewritten. A file that named the source, and that a step has
   * changed or a build has written again, is given the source's path back if it is one that `isSaved`.
   */
  undo(entries: ScannedEntry[], isSaved: (path: string) => boolean = () => false): void {
    const present = indexByPath(this.#naming.size > 0 ? entries.filter(({ type }) => type === 'file') : []);
    for (const { path, size, sha256: hash } of this.#emptied) {
      const entry = present.get(path);
      // Bytecode that Python has compiled again is no change either, unless it is delivered.
      if (entry && (entry.size === 0 || !isSaved(path))) {
        Object.assign(entry, { size, sha256: hash });
      }
    }
    for (const original of this.#naming.values()) {
      const entry = present.get(original.path);
      if (entry && entry.sha256 !== original.sha256) {
        this.#restore(entry, this.captured.artifact.read(original), isSaved(entry.path));
      }
    }
    if (this.#rewritten.length > 0) {
      this.#restoreDerived([...present.values()], isSaved);
    }
  }

  /** A step can carry the root's path from a rewritten file into any other, as `cp build/compile_commands.json .` does. */
  #restoreDerived(files: ScannedEntry[], isSaved: (path: string) => boolean): void {
    const captured = indexByPath(this.captured.entries);
    const isWritten = ({ path, sha256: hash }: Entry) => captured.get(path)?.sha256 !== hash && !this.#naming.has(path);
    for (const entry of files.filter(
      (file) => isWritten(file) && file.size <= largestTextBytes && isSaved(file.path),
    )) {
      const bytes = readWhole(entry);
      if (!bytes.includes(0) && this.#root.spellingIn(bytes)) {
        entry.content = this.#root.replace(bytes, bytesOf(this.captured.origin.source));
        readSteadily(entry);
      }
    }
  }

  #restore(entry: ScannedEntry, original: Buffer, isSaved: boolean): void {
    if (entry.sha256 === sha256(this.pointAtRoot(original))) {
      entry.content = original;
    } else if (isSaved && entry.size <= largestRestoredBytes) {
      const spelling = this.#source.spellingIn(original) ?? bytesOf(this.captured.origin.source);
      entry.content = this.#root.replace(readWhole(entry), spelling);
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
