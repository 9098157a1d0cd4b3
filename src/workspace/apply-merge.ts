import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../base/digest.js';
import { SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { removeTree } from '../storage/removal.js';
import type { Artifact } from './artifacts.js';
import { readCache, writeCache } from './cache-files.js';
import type { FileContext } from './context.js';
import type { Change, Entry } from './entries.js';
import { readWhole } from './read-steadily.js';
import type { SavedChanges } from './saved-changes.js';
import type { ScannedEntry } from './scan.js';
import { notePath } from './store/layout.js';

export interface MergeRequest {
  /** Whether a conflict is written between markers, instead of refused. */
  markers: boolean;
  /** Names the run's side of a conflict. */
  label: string;
  /** The PATH on which git is found. */
  searchPath?: string;
}

/** What a file of the source is to become. */
export interface Merged extends Pick<Artifact, 'copy'> {
  mode: number;
  hasConflicts: boolean;
  /** Whether the source has just this already. */
  isDone: boolean;
}

const largestTextBytes = 16 * 1024 * 1024;
const patienceMs = 60_000;
/** `git merge-file` exits with its count of conflicts, up to this. More means a failure. */
const mostConflicts = 127;

/** Makes three-way merges of files that both a person and a run have changed since the capture. */
export class Merger {
  readonly #directory: string;
  /** By the path and the state of the source's file, so that a second look costs no second merge. */
  readonly #made = new Map<string, Merged | undefined>();
  /**
   * The hash that a clean merge of this result gave each path of this source. Among identical lines, git can't tell
   * that a file has a change already, and would make it again.
   */
  readonly #cleanMerges: Map<string, string>;
  readonly #notePath: string;

  constructor(
    context: FileContext,
    source: string,
    private readonly saved: SavedChanges,
    readonly request: MergeRequest,
  ) {
    this.#notePath = notePath(context.paths, saved.result.digest, 'merges', source);
    this.#cleanMerges = new Map(readCache<[string, string][]>(this.#notePath));
    this.#directory = context.temporary(join(context.paths.scratch, newId('merge')));
    fs.mkdirSync(this.#directory, 0o700);
  }

  /** Undefined where the two sides can't be merged even with markers, as binary files can't. */
  merge(change: Change, present: ScannedEntry): Merged | undefined {
    const key = `${present.sha256} ${present.mode} ${change.path}`;
    if (!this.#made.has(key)) {
      this.#made.set(key, this.#merge(change, present));
    }
    return this.#made.get(key);
  }

  /** Call it before any merge is written, so that an apply which is cut short can be repeated too. */
  noteMerges(): void {
    writeCache(this.#notePath, [...this.#cleanMerges]);
  }

  remove(): void {
    removeTree(this.#directory);
  }

  #merge({ path, before, after }: Change, present: ScannedEntry): Merged | undefined {
    const isSmallFile = ({ type, size }: Entry) => type === 'file' && size <= largestTextBytes;
    if (!after || ![present, after, ...(before ? [before] : [])].every(isSmallFile)) {
      return undefined;
    }
    const ours = readWhole(present);
    const base = before ? this.saved.base.read(before) : Buffer.alloc(0);
    const outcome =
      this.#cleanMerges.get(path) === sha256(ours)
        ? { bytes: ours, hasConflicts: false }
        : this.#mergeBytes(ours, base, this.saved.result.read(after));
    if (!outcome) {
      return undefined;
    }
    if (!outcome.hasConflicts) {
      this.#cleanMerges.set(path, sha256(outcome.bytes));
    }
    const location = join(this.#directory, String(this.#made.size));
    fs.writeFileSync(location, outcome.bytes);
    const bitsOfRun = before ? before.mode ^ after.mode : 0;
    const mode = (present.mode & ~bitsOfRun) | (after.mode & bitsOfRun);
    const isDone = mode === present.mode && outcome.bytes.equals(ours);
    return {
      copy: (_entry, write) => write(fs.readFileSync(location)),
      mode,
      hasConflicts: outcome.hasConflicts,
      isDone,
    };
  }

  #mergeBytes(ours: Buffer, base: Buffer, theirs: Buffer): { bytes: Buffer; hasConflicts: boolean } | undefined {
    // One side may have changed only the mode.
    if (theirs.equals(base) || theirs.equals(ours) || ours.equals(base)) {
      return { bytes: ours.equals(base) ? theirs : ours, hasConflicts: false };
    }
    if ([ours, base, theirs].some((bytes) => bytes.includes(0))) {
      return undefined;
    }
    // An apply that is repeated must not put markers around its own.
    if (this.#hasMarkers(ours)) {
      return { bytes: ours, hasConflicts: true };
    }
    return this.#askGit({ ours, base, theirs });
  }

  #hasMarkers(bytes: Buffer): boolean {
    return bytes.includes(`\n>>>>>>> ${this.request.label}`);
  }

  #askGit(sides: Record<'ours' | 'base' | 'theirs', Buffer>) {
    for (const [name, bytes] of Object.entries(sides)) {
      fs.writeFileSync(join(this.#directory, name), bytes);
    }
    const labels = ['source', 'capture', this.request.label].flatMap((label) => ['-L', label]);
    const { status, error, stderr } = spawnSync('git', ['merge-file', '-q', ...labels, 'ours', 'base', 'theirs'], {
      cwd: this.#directory,
      env: { PATH: this.request.searchPath ?? process.env.PATH, HOME: process.env.HOME },
      timeout: patienceMs,
    });
    const bytes = fs.readFileSync(join(this.#directory, 'ours'));
    // A stand-in for git that fails, as on a Mac without its developer tools, exits as if it had counted conflicts.
    if (status === null || status > mostConflicts || (status > 0 && !this.#hasMarkers(bytes))) {
      const message = `git could not make the merge: ${error?.message ?? String(stderr).trim()}. Nothing was written.`;
      throw new SalError('conflict', message, 'See that git is installed, or merge by hand from `sal diff`.');
    }
    return { bytes, hasConflicts: status > 0 };
  }
}
