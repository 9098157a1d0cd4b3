import { type BigIntStats, statSync } from 'node:fs';
import { codeOf, tolerating } from '../base/errors.js';

/** A file that this process has open, and so whose inode can't be given to another, and the name that it had. */
export class PinnedFile {
  readonly #pinned: BigIntStats | undefined;

  constructor(readonly path: string) {
    this.#pinned = look(path);
  }

  /** What its name leads to now, if that is still this file. */
  get stats(): BigIntStats | undefined {
    const present = look(this.path);
    return present && present.ino === this.#pinned?.ino && present.dev === this.#pinned.dev ? present : undefined;
  }

  /** False once it has been removed, moved or replaced. One that never existed can't be. */
  get isInPlace(): boolean {
    return this.#pinned === undefined || this.stats !== undefined;
  }

  /** Why it is not in place, in words that follow a path. A filesystem that has shut down fails every look, with EIO. */
  get fate(): string {
    try {
      tolerating(['ENOENT', 'ENOTDIR'], () => statSync(this.path));
      return 'was removed, moved or replaced';
    } catch (error) {
      return `went out of reach (${codeOf(error)})`;
    }
  }
}

function look(path: string): BigIntStats | undefined {
  try {
    return statSync(path, { bigint: true, throwIfNoEntry: false });
  } catch {
    // Whatever the cause, the name leads to it no longer.
    return undefined;
  }
}
