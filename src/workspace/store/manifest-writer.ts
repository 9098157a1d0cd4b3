import { existsSync, mkdirSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crashPoint } from '../../base/crash-points.js';
import { codeOf, SalError } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import { Recent } from '../../base/recent.js';
import { publish, syncPath } from '../../storage/durable.js';
import { removeFile, removeTree } from '../../storage/removal.js';
import { Artifact, hasArtifact } from '../artifacts.js';
import type { FileContext } from '../context.js';
import { artifactDirectory, damageMark, manifestName, tarName } from './layout.js';
import { findManifest, manifestPath, type PagedManifest, type StoredManifest } from './manifest.js';
import type { Packs } from './packs.js';
import { Unreadable } from './read-span.js';

/** The manifests whose names this thread knows to be durable, by their inodes and times. */
const durable = new Recent<true>(64);

/** Finds the manifests that storing an artifact can keep, and adds at most one. Call `close` whatever happens. */
export class ManifestWriter {
  readonly #kept: string[] = [];
  #staged: { aside: string; digest: string; replaces: boolean } | undefined;
  readonly #unsound = new Set<string>();

  constructor(
    private readonly context: FileContext,
    private readonly packs: Packs,
  ) {}

  /** Undefined if there is none, or one that storing its files again would not repair. */
  find(digest: string): StoredManifest | undefined {
    if (!existsSync(artifactDirectory(this.context.paths, digest))) {
      return undefined;
    }
    const stored = findManifest(this.context.paths, digest);
    if (!stored || !this.#isListable(digest, stored)) {
      this.#unsound.add(digest);
      return undefined;
    }
    this.#kept.push(digest);
    return stored;
  }

  stage(manifest: PagedManifest): void {
    const aside = this.context.temporary(join(this.context.paths.scratch, newId('artifact')));
    this.#staged = { aside, digest: manifest.digest, replaces: this.#unsound.has(manifest.digest) };
    mkdirSync(aside, { mode: 0o700 });
    writeFileSync(join(aside, manifestName), JSON.stringify(manifest), { mode: 0o600 });
    syncPath(join(aside, manifestName));
    syncPath(aside);
  }

  /** Makes what was staged or found durable under its name. False if another thread has taken that name. */
  publish(): boolean {
    const { paths } = this.context;
    const staged = this.#staged;
    if (staged && !this.#rename(staged)) {
      return false;
    }
    for (const digest of staged ? [...this.#kept, staged.digest] : this.#kept) {
      const stats = statSync(manifestPath(paths, digest), { throwIfNoEntry: false });
      const key = `${digest} ${stats?.ino} ${stats?.ctimeMs}`;
      // Whoever stored it may still be between the rename and its sync, or may have died there.
      if (!staged && !durable.get(key)) {
        syncPath(paths.artifacts);
      }
      durable.set(key, true);
      if (!hasArtifact(paths, digest)) {
        removeFile(join(artifactDirectory(paths, digest), damageMark));
      }
    }
    return true;
  }

  close(): void {
    if (this.#staged) {
      removeTree(this.#staged.aside);
    }
  }

  #rename({ aside, digest, replaces }: { aside: string; digest: string; replaces: boolean }): boolean {
    const { paths, temporary } = this.context;
    const destination = artifactDirectory(paths, digest);
    try {
      if (replaces) {
        const damaged = temporary(join(paths.scratch, newId('damaged')));
        renameSync(destination, damaged);
        removeTree(damaged);
      }
      publish(aside, destination);
    } catch (error) {
      if (
        ['ENOTEMPTY', 'EEXIST'].includes(codeOf(error)) ||
        (codeOf(error) === 'ENOENT' && existsSync(aside) && replaces)
      ) {
        return false;
      }
      throw error;
    }
    crashPoint('manifest-published');
    return true;
  }

  /** A version 1 artifact holds its own files, so one that is damaged anywhere must be replaced. */
  #isListable(digest: string, stored: StoredManifest): boolean {
    const { paths } = this.context;
    const isMarked = !hasArtifact(paths, digest);
    if (stored.version === 1) {
      return !isMarked && existsSync(join(artifactDirectory(paths, digest), tarName));
    }
    try {
      for (const page of stored.pages.filter((hash) => isMarked || !this.packs.has(hash))) {
        this.packs.copy(page, () => {});
      }
      return !isMarked || new Artifact(paths, digest).digest === digest;
    } catch (error) {
      if (error instanceof Unreadable || error instanceof SalError) {
        return false;
      }
      throw error;
    }
  }
}
