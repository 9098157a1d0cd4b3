import { SalError } from '../base/errors.js';
import { firstFew } from '../base/shortened.js';
import type { ApplyAside } from './apply-aside.js';
import type { Merged, Merger } from './apply-merge.js';
import { type Change, contentOf, type Entry } from './entries.js';
import { ancestorsOf } from './file-names.js';
import { confineLinks } from './links.js';
import { readSteadily } from './read-steadily.js';
import type { SavedChanges } from './saved-changes.js';
import { type ScannedEntry, scanEntry, scanTree } from './scan.js';
import { Spellings } from './spellings.js';

/** A file has `diverged` if it is still there, and is neither as it was captured nor as the result has it. */
type Verdict = 'pending' | 'done' | 'conflict' | { diverged: ScannedEntry };

export type PendingChange = Change & { merged?: Merged };

/**
 * The changes of a result that its source still lacks, and the paths that are to hold conflict markers. Throws if a
 * person has changed one of those files, unless `merger` settles it.
 */
export function pendingChanges(source: string, saved: SavedChanges, aside: ApplyAside, merger?: Merger) {
  const comparison = new Comparison(source, saved, aside);
  const pending: PendingChange[] = [];
  const marked: string[] = [];
  const unmerged: string[] = [];
  for (const change of saved.changes) {
    const verdict = comparison.judge(change);
    const merged = typeof verdict === 'object' ? merger?.merge(change, verdict.diverged) : undefined;
    if (merged?.hasConflicts) {
      marked.push(change.path);
    }
    if (merged ? !merged.isDone : verdict === 'pending') {
      pending.push({ ...change, merged });
    } else if (!merged && verdict !== 'done') {
      unmerged.push(change.path);
    }
  }
  if (!merger && unmerged.length > 0) {
    const hint = 'Add --merge to merge the changes of both, or run the plan again on the present source.';
    throw refusal(`Changed in ${source} since the capture`, unmerged, hint);
  }
  if (unmerged.length > 0) {
    const hint = `Only text files of up to 16 MiB that both sides still have are merged. Undo your change to these, or merge by hand from \`sal diff\`.`;
    throw refusal(`Changed in ${source} in a way that can't be merged`, unmerged, hint);
  }
  if (marked.length > 0 && !merger?.request.markers) {
    const hint = 'Add --markers to write the conflicts into the files, or run the plan again on the present source.';
    throw refusal(`The same lines changed in ${source} and in the run`, marked, hint);
  }
  return { pending, marked };
}

function refusal(cause: string, paths: string[], hint: string): SalError {
  const message = `${cause}: ${firstFew(paths, 10)}. Nothing was written.`;
  return new SalError('conflict', message, hint, { paths: paths.slice(0, 100) });
}

export function sameNameOnDisk(source: string, path: string, other: string): SalError {
  return new SalError(
    'conflict',
    `The result has both ${path} and ${other}, which are one name to the disk of ${source}. Nothing was written.`,
    'Merge by hand from `sal diff`, or have the plan choose names that differ by more than case or accents.',
    { paths: [path] },
  );
}

/** Judges each change of a result against the source as it is now. */
class Comparison {
  readonly #deleted: Set<string>;
  readonly #spellings: Spellings;

  constructor(
    private readonly source: string,
    private readonly saved: SavedChanges,
    private readonly aside: ApplyAside,
  ) {
    this.#deleted = new Set(saved.result.manifest.deleted);
    this.#spellings = new Spellings(source);
  }

  judge(change: Change): Verdict {
    const { path, after } = change;
    const ancestors = ancestorsOf(path);
    const notDirectory = ancestors.find((ancestor) => this.#at(ancestor)?.type !== 'directory');
    const directories = notDirectory === undefined ? ancestors : ancestorsOf(notDirectory);
    if (after && directories.some((directory) => this.#opensAnother(directory))) {
      return 'conflict';
    }
    if (notDirectory !== undefined) {
      // A link or a file may stand where a directory is needed, if the result takes it away.
      const isInTheWay = this.#at(notDirectory) !== undefined && !this.#deleted.has(this.#spellings.of(notDirectory));
      return after && isInTheWay ? 'conflict' : this.#judgeAbsent(change);
    }
    const present = this.#at(path);
    if (!present) {
      return present === null ? 'conflict' : this.#judgeAbsent(change);
    }
    const spelling = this.#spellings.of(path);
    if (present.type === 'directory') {
      return after ? this.#judgeDirectory(present, spelling) : 'done';
    }
    return spelling === path ? this.#judgePresent(change, present) : this.#judgeAlias(change, present, spelling);
  }

  #at(path: string) {
    return scanEntry(path, `${this.source}/${path}`);
  }

  /** Whether a directory's path leads into one that stays under another name, as `.GIT` would into `.git`. */
  #opensAnother(directory: string): boolean {
    const spelling = this.#spellings.of(directory);
    if (spelling === directory || this.#deleted.has(spelling)) {
      return false;
    }
    this.#requireNotCaptured(directory, spelling);
    return spelling.normalize() !== directory.normalize();
  }

  #requireNotCaptured(path: string, spelling: string): void {
    if (this.#isCaptured(spelling)) {
      throw sameNameOnDisk(this.source, path, spelling);
    }
  }

  #isCaptured(path: string): boolean {
    return this.saved.base.manifest.entries.some((entry) => entry.path === path);
  }

  #judgeAbsent({ before, after }: Change): Verdict {
    return after ? (before ? 'conflict' : 'pending') : 'done';
  }

  /** A file can take a directory's place only if the result deletes all that the directory holds. */
  #judgeDirectory({ location }: ScannedEntry, path: string): Verdict {
    if (!this.#deleted.has(path)) {
      return 'conflict';
    }
    const [kept] = scanTree(location, {}, path).filter((entry) => !this.#deleted.has(entry.path));
    if (kept && this.#isCaptured(kept.path)) {
      const message = `The result replaces the directory ${path}, which holds the ignored ${kept.path}. Nothing was written.`;
      throw new SalError('conflict', message, 'Move the ignored files out of it, and apply again.', { paths: [path] });
    }
    return kept ? 'conflict' : 'pending';
  }

  #judgePresent({ before, after }: Change, present: ScannedEntry): Verdict {
    if (present.type === 'file') {
      readSteadily(present);
    }
    if (this.#isSame(present, after)) {
      return 'done';
    }
    confineLinks(this.source, [present]);
    return this.#isSame(present, before) ? 'pending' : { diverged: present };
  }

  /** The path opens a file of another spelling, which is not the one that the change is about. */
  #judgeAlias(change: Change, present: ScannedEntry, spelling: string): Verdict {
    if (!change.after || this.#deleted.has(spelling)) {
      return this.#judgeAbsent(change);
    }
    this.#requireNotCaptured(change.path, spelling);
    // An earlier apply may have written it, on a disk that stores names in its own normal form.
    return this.#judgePresent(change, present) === 'done' ? 'done' : 'conflict';
  }

  #isSame(present: Entry, other?: Entry): boolean {
    if (!other || contentOf({ ...present, mode: other.mode }) !== contentOf(other)) {
      return false;
    }
    return present.mode === other.mode || this.aside.fixedMode !== undefined;
  }
}
