import { statSync } from 'node:fs';
import { codeOf } from '../../base/errors.js';
import type { Store } from './layout.js';
import { findManifest, manifestPath } from './manifest.js';
import { emptyHash, type Packs } from './packs.js';
import { entriesOfPage } from './pages.js';
import { Unreadable } from './read-span.js';

/** The packed contents that some artifacts need. A page that many of them share is read once. */
export class NeededContents {
  readonly hashes = new Set<string>();
  /** Set if the disk failed to read a page. A page that is lost names nothing, but this one may come back. */
  isUncertain = false;
  /** Apart from `hashes`, because a captured file may have the very bytes of a page. */
  readonly #pages = new Set<string>();
  readonly #manifests = new Set<string>();

  constructor(
    private readonly store: Store,
    private readonly packs: Packs,
  ) {}

  /** Returns what the artifact needs that those before it did not. */
  add(digest: string): string[] {
    const stats = statSync(manifestPath(this.store, digest), { throwIfNoEntry: false });
    const stored =
      isNew(this.#manifests, `${digest} ${stats?.ino} ${stats?.ctimeMs}`) && findManifest(this.store, digest);
    const pages = stored && stored.version === 2 ? stored.pages.filter((page) => isNew(this.#pages, page)) : [];
    return pages
      .flatMap((page) => [page, ...this.#filesOf(page)])
      .filter((hash) => hash !== emptyHash && isNew(this.hashes, hash));
  }

  #filesOf(page: string): string[] {
    try {
      return entriesOfPage(this.packs.read(page)).flatMap(({ sha256 }) => sha256 ?? []);
    } catch (error) {
      if (!(error instanceof Unreadable || error instanceof SyntaxError)) {
        throw error;
      }
      // A capture may store it again, and then a later artifact's mention of it counts.
      this.#pages.delete(page);
      this.isUncertain ||= codeOf(error).startsWith('E');
      return [];
    }
  }
}

function isNew(seen: Set<string>, value: string): boolean {
  return seen.size < seen.add(value).size;
}
