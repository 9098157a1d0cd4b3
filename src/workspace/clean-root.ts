import { lstatSync, mkdirSync, renameSync } from 'node:fs';
import { sha256 } from '../base/digest.js';
import { removeFile, removeIfEmpty, removeTree } from '../storage/removal.js';
import { Artifact, withResult } from './artifacts.js';
import { buildRoot } from './build-root.js';
import type { FileContext } from './context.js';
import { type Change, changesBetween, type Entry, indexByPath } from './entries.js';
import { ancestorsOf, bytesOf, onDisk } from './file-names.js';
import { largestTextBytes } from './relocation/mentions.js';
import { PathText } from './relocation/path-text.js';
import { plainName } from './relocation/plain-name.js';
import { overwrite } from './relocation/relocation.js';
import { type Changes, unguardedPart } from './result-rules.js';
import { type RootRequest, type RootView, viewRoot } from './root-view.js';
import type { ScannedEntry } from './scan.js';
import { unpackEntry } from './unpack.js';

/** `root` is made for `verify: clean`, or for a reply. These operations don't sync what they change in it. */
export interface CleanRequest extends RootRequest {
  result: string | null;
  /** The root that the steps ran in, which files of the result may name. */
  workedIn: string;
  /** Leaves out the result's changes to what `protect` or `only` guards. */
  withoutGuarded?: boolean;
}

/** Makes a root of nothing but the capture, the layers and the result. */
export function makeCleanRoot(context: FileContext, request: CleanRequest): void {
  renameSync(buildRoot(context, request).directory, request.root);
  if (request.result) {
    layResult(context, request);
  }
}

/** Makes the files that count equal to the result, whatever `setup` has done to them. */
export function layResult(context: FileContext, request: CleanRequest): void {
  const clean = new CleanRoot(context, request);
  const differences = clean.differences();
  for (const { after } of differences) {
    if (after) {
      removeFile(onDisk(`${request.root}/${after.path}`));
    }
  }
  clean.removeDeletedDirectories();
  for (const { before } of differences) {
    if (before) {
      clean.write(before);
    }
  }
}

/** After a check: the files of the result that it rewrote. */
export function auditCleanRoot(context: FileContext, request: CleanRequest): string[] {
  return new CleanRoot(context, request).differences().flatMap(({ before }) => before?.path ?? []);
}

class CleanRoot {
  readonly #view: RootView;
  readonly #result: Artifact | undefined;
  readonly #changes: Changes;
  readonly #ofResult: Map<string, Entry>;
  readonly #workedIn: PathText;
  readonly #place: Buffer;

  constructor(
    context: FileContext,
    private readonly request: CleanRequest,
  ) {
    const { paths } = context;
    this.#view = viewRoot(context, request);
    this.#result = request.result ? new Artifact(paths, request.result) : undefined;
    const all = this.#result?.manifest ?? { entries: [] };
    this.#changes = request.withoutGuarded ? unguardedPart(all, this.#view.captured, this.#view.rules) : all;
    this.#ofResult = indexByPath(this.#changes.entries);
    this.#workedIn = new PathText([request.workedIn, plainName(paths, request.workedIn)]);
    this.#place = bytesOf(plainName(paths, request.root));
  }

  /** The files that count and differ: `before` is the result's entry, and `after` the clean root's. */
  differences(): Change[] {
    const { captured, entries, rules, relocation } = this.#view;
    const isOnlyPointedHere = ({ before, after }: Change<ScannedEntry>) => {
      const bytes = before && after && before.mode === after.mode && this.#pointedHere(before);
      return (
        bytes && (after.content ? relocation.pointAtRoot(after.content).equals(bytes) : sha256(bytes) === after.sha256)
      );
    };
    return changesBetween(withResult(captured.entries, this.#changes), entries)
      .filter(({ path }) => rules.counts(path) || rules.isGuarded(path))
      .filter((change) => !isOnlyPointedHere(change));
  }

  /** Removes the directories that the result deletes, except those with ignored files, as `sal apply` does. */
  removeDeletedDirectories(): void {
    const present = indexByPath(this.#view.entries);
    for (const path of (this.#changes.deleted ?? []).toReversed()) {
      if (present.get(path)?.type === 'directory') {
        removeIfEmpty(onDisk(`${this.request.root}/${path}`));
      }
    }
  }

  /** Writes a file with the present time, so that build tools rebuild what depends on it. */
  write(stored: Entry): void {
    const entry = { ...stored, mtime_ms: Date.now() };
    const location = `${this.request.root}/${entry.path}`;
    for (const ancestor of ancestorsOf(entry.path).map((path) => `${this.request.root}/${path}`)) {
      if (!lstatSync(onDisk(ancestor), { throwIfNoEntry: false })?.isDirectory()) {
        removeFile(onDisk(ancestor));
        mkdirSync(onDisk(ancestor));
      }
    }
    // A directory of ignored files may stand in its place.
    removeTree(location);
    unpackEntry(this.#artifactOf(entry), entry, location);
    const bytes = this.#pointedHere(entry);
    if (bytes) {
      overwrite(onDisk(location), entry, bytes);
    }
  }

  /** A text file's bytes with the source or the first root replaced by this root. Undefined if nothing changes. */
  #pointedHere(entry: Entry): Buffer | undefined {
    const { relocation } = this.#view;
    if (entry.type !== 'file' || entry.size > largestTextBytes) {
      return undefined;
    }
    const stored = this.#artifactOf(entry).read(entry);
    if (stored.includes(0)) {
      return undefined;
    }
    const pointed = relocation.mayNameSource(entry.path)
      ? relocation.pointAtRoot(stored)
      : this.#workedIn.replace(stored, this.#place);
    return pointed.equals(stored) ? undefined : pointed;
  }

  #artifactOf({ path }: Entry): Artifact {
    return this.#result && this.#ofResult.has(path) ? this.#result : this.#view.captured.artifact;
  }
}
